#pragma once

#include <sstream>
#include <string>

#include <nlohmann/json.hpp>

#include "tools/gradbench/protocol.hpp"

namespace client {

using Json = nlohmann::json;

/// What the tool writes when it is sent these lines.
inline std::string transcript(const std::string& lines) {
    std::istringstream messages{lines};
    std::ostringstream responses;
    gradbench::serve(messages, responses);
    return responses.str();
}

/// The response to one `evaluate` message.
inline Json ask(const std::string& module, const std::string& function, const Json& input) {
    const Json message{{"id", 0},
                       {"kind", "evaluate"},
                       {"module", module},
                       {"function", function},
                       {"input", input}};
    return Json::parse(transcript(message.dump()));
}

}  // namespace client
