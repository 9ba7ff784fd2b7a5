#include <teq/teq.hpp>

#include "tests/eteq/training/network.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/near.hpp"
#include "tests/support/scratch.hpp"

namespace teq::test {

TEST_CASE("a resumed run continues bit for bit") {
    const ScratchFolder folder;
    const auto path = folder.path() / "run.npz";
    const Network network{5, DType::f32};
    Session session;
    network.run(session, 0, 3);
    session.save(path, {network.train});
    network.run(session, 3, 6);

    const Network rebuilt{5, DType::f32};
    Session resumed;
    resumed.restore(path, {rebuilt.train});
    rebuilt.run(resumed, 3, 6);
    CHECK(resumed.value(rebuilt.w) == session.value(network.w));
    CHECK(resumed.value(rebuilt.u) == session.value(network.u));

    session.restore(path, {network.train});
    network.run(session, 3, 6);
    CHECK(resumed.value(rebuilt.w) == session.value(network.w));

    std::string names;
    for (const auto& [name, value] : read_npz(path)) names += name + " ";
    CHECK(names ==
          "teq/format teq/generator u u/adam/m u/adam/steps u/adam/v "
          "w w/adam/m w/adam/steps w/adam/v ");
}

TEST_CASE("a checkpoint of format 1 continues as the run that wrote it did") {
    // Version 0.1.0 saved the file after three of these steps, and gave the values below.
    const Expr w = variable("w", Tensor{{1, -2}, {2}});
    const Expr noise = random_uniform({2}, 7, DType::f64);
    const Update train = minimize(sum(pow(w - noise, 2)), Adam{.learning_rate = 0.1});
    Session session;
    session.restore(CHECKPOINT_FORMAT_1, {train});
    CHECK(session.value(w) == parse_tensor("[0.7021246798399033, -1.7011097998761011]"));
    for (int step = 0; step < 2; ++step) session.run(train);
    CHECK(session.value(w) == near("[0.5409062983994534, -1.503594008924963]"));
}

TEST_CASE("a damaged or mismatched checkpoint is refused, and changes nothing") {
    const ScratchFolder folder;
    const auto good = folder.path() / "good.npz";
    const auto bad = folder.path() / "bad.npz";
    const Network network;
    Session session;
    network.run(session, 0, 1);
    session.save(good, {network.train});
    const Tensor saved_w = session.value(network.w);
    network.run(session, 1, 2);
    const auto state = [&] {
        session.save(folder.path() / "state.npz", {network.train});
        return read_file(folder.path() / "state.npz");
    };
    const std::string before = state();
    const auto restore_edited = [&](const std::function<void(NamedTensors&)>& edit) {
        NamedTensors entries = read_npz(good);
        edit(entries);
        write_npz(bad, entries);
        session.restore(bad, {network.train});
    };

    CHECK_ERROR(restore_edited([](auto& all) { all.erase(all.begin()); }), FileError,
                "is not a checkpoint");
    CHECK_ERROR(restore_edited([](auto& all) { all[0].second = Tensor{2}.cast(DType::i64); }),
                FileError, "has checkpoint format 2");
    CHECK_ERROR(restore_edited([](auto& all) { all.pop_back(); }), FileError,
                "no value for w/adam/v");
    CHECK_ERROR(restore_edited([](auto& all) { all.back().second = Tensor(DType::f32, {4, 5}); }),
                FileError, "bad.npz is f32[4, 5]");
    CHECK_ERROR(restore_edited([](auto& all) { all.emplace_back("extra", 1); }), FileError,
                "holds extra");
    CHECK_ERROR(session.restore(good, {Network{6}.train}), FileError, "u is f64[6, 3]");
    CHECK_ERROR(session.restore(folder.path() / "none.npz", {}), FileError, "none.npz");

    std::string bytes = read_file(good);
    CHECK_ERROR(session.restore(folder.file("cut.npz", bytes.substr(0, 900)), {network.train}),
                FileError, "damaged");
    const auto* weights = reinterpret_cast<const char*>(saved_w.bytes().data());
    bytes.at(bytes.find(std::string{weights, saved_w.bytes().size()})) ^= 1;
    CHECK_ERROR(session.restore(folder.file("flipped.npz", bytes), {network.train}), FileError,
                "damaged");
    CHECK(state() == before);

    session.restore(good, {network.logits}, Extras::ignore);
    CHECK(session.value(network.w) == saved_w);
}

TEST_CASE("a checkpoint needs distinct names") {
    const ScratchFolder folder;
    CHECK_ERROR(Session{}.save(folder.path() / "run.npz", {variable("w", 1), variable("w", 2)}),
                ValueError, "two entries named w");
    CHECK(std::filesystem::is_empty(folder.path()));
}

}  // namespace teq::test
