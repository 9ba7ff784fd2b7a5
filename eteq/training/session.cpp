// A session turns each call of `run` into a Request: what is fetched, which nodes are fed, and
// their sizes. It compiles a request when it first meets it, so the second step of training finds
// its code and only passes in the new batch.

#include <algorithm>
#include <list>

#include <fmt/format.h>

#include <teq/error.hpp>
#include <teq/evaluate.hpp>
#include <teq/session.hpp>

#include "eteq/training/compiled_run.hpp"
#include "teq/ir/lists.hpp"

namespace teq {
namespace training {
namespace {

void require_tensor(const Expr& expr, std::string_view role) {
    if (!expr.defined() || expr.dtype() == DType::tuple)
        throw ValueError{fmt::format("a {} must be a tensor, but this one is {}", role,
                                     expr.defined() ? "a tuple" : "undefined")};
}

Tensor number_for(const Expr& node, double value) {
    require_tensor(node, "fed node");
    Tensor number{{value}, {}, node.dtype() == DType::untyped ? DType::f64 : node.dtype()};
    if (!is_real(node.dtype()) && number.item() != value)
        throw ValueError{fmt::format("{} is {}, so it cannot be fed {}", mention(node),
                                     to_string(node.type()), value)};
    return number;
}

void require_element_type(const Expr& node, const Tensor& value) {
    require_tensor(node, "fed node");
    if (node.dtype() == value.dtype() || (node.dtype() == DType::untyped && is_real(value.dtype())))
        return;
    throw ValueError{fmt::format("{} holds {}, but its feed holds {}", mention(node),
                                 to_string(node.dtype()), to_string(value.dtype())),
                     "convert the feed with Tensor::cast"};
}

void set_fetches(Request& request, std::span<const Fetch> fetches) {
    request.results.clear();
    request.assignments.clear();
    for (const Fetch& fetch : fetches) {
        if (const auto* update = std::get_if<Update>(&fetch)) {
            append(request.assignments, update->assignments());
        } else {
            require_tensor(std::get<Expr>(fetch), "fetch");
            request.results.push_back(std::get<Expr>(fetch));
        }
    }
}

std::vector<Expr> variables_in(std::span<const Fetch> fetches) {
    Request request;
    set_fetches(request, fetches);
    std::vector<Expr> roots = std::move(request.results);
    for (const auto& [variable, value] : request.assignments)
        roots.insert(roots.end(), {variable, value});
    return variables_under(roots);
}

}  // namespace
}  // namespace training

Feed::Feed(Expr node, const Tensor& value) : node_{std::move(node)}, borrowed_{&value} {}

Feed::Feed(Expr node, Tensor&& value)
    : node_{std::move(node)}, kept_{std::make_shared<const Tensor>(std::move(value))} {}

Feed::Feed(Expr node, double value)
    : node_{std::move(node)},
      kept_{std::make_shared<const Tensor>(training::number_for(node_, value))} {}

struct Session::State {
    SessionOptions options;
    training::Store store{};
    /// The most recently used first.
    std::list<training::CompiledRun> compiled{};
    std::size_t compilations = 0;
    // These two belong to one run, and are kept for their memory.
    training::Request request{};
    std::vector<const Tensor*> fed_values{};

    training::CompiledRun& code_for_request() {
        const auto found = std::ranges::find(compiled, request, &training::CompiledRun::request);
        if (found != compiled.end()) {
            compiled.splice(compiled.begin(), compiled, found);
        } else {
            compiled.emplace_front(request, store, options);
            ++compilations;
            if (compiled.size() > options.max_compiled) compiled.pop_back();
        }
        return compiled.front();
    }
};

Session::Session(SessionOptions options) : state_{std::make_unique<State>(State{options})} {
    if (options.max_compiled == 0)
        throw ValueError{"a session must keep at least one compiled run"};
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Fetch> fetches, const Feeds& feeds) {
    training::Request& request = state_->request;
    std::vector<const Tensor*>& values = state_->fed_values;
    training::set_fetches(request, fetches);
    request.fed.clear();
    values.clear();
    std::vector<TensorView> views;
    for (const Feed& feed : feeds) {
        training::require_element_type(feed.node(), feed.value());
        request.fed.push_back(feed.node());
        values.push_back(&feed.value());
        views.emplace_back(feed.value());
    }
    request.sizes = infer_sizes(request.fed, views);
    return state_->code_for_request()(values);
}

Tensor Session::run(const Expr& fetch, const Feeds& feeds) {
    return std::move(run({Fetch{fetch}}, feeds).front());
}

void Session::run(const Update& update, const Feeds& feeds) { run({Fetch{update}}, feeds); }

Tensor Session::value(const Expr& variable) const {
    training::require_variable(variable, "Session::value");
    return state_->store.slot(variable).value;
}

std::size_t Session::compilations() const { return state_->compilations; }

void Session::save(const std::string& path, const std::vector<Fetch>& fetches) const {
    state_->store.save(path, training::variables_in(fetches));
}

void Session::restore(const std::string& path, const std::vector<Fetch>& fetches, Extras extras) {
    state_->store.restore(path, training::variables_in(fetches), extras);
}

}  // namespace teq
