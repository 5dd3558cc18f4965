// Drives a simulation: chooses steps, moves time, and tells when a run is stuck or endless.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/detail/serial.hpp>
#include <isolates/actors/testing/detail/orders/random_orders.hpp>
#include <isolates/actors/testing/detail/world/injector.hpp>
#include <isolates/actors/testing/detail/world/reporting.hpp>
#include <isolates/actors/testing/failure.hpp>
#include <isolates/actors/testing/report.hpp>

#include <functional>
#include <map>
#include <optional>
#include <sstream>
#include <string>

namespace isolates::detail {

struct world_settings {
    std::uint64_t seed = 0;
    std::size_t step_limit = 0;
    /// How far time may move on while some agent is ready.
    duration stall{};
    /// If null, agents step in the order that they became ready for seed zero, and at random for
    /// any other seed.
    order* chooser = nullptr;
    trace_log::keeps traced = trace_log::keeps::first;
    bool fails_on_uncaught_errors = false;
    /// If null, every choice has its harmless answer.
    detail::chooser* choices = nullptr;
    /// The longest timeout of a request that `choices` may have a stall outlast.
    duration longest_raced{};
};

class world final : public injector, public failure_sink {
public:
    /// The furthest that time moves. A `horizon` this late counts as no limit on time.
    static constexpr time_point end_of_time = time_point::max() - duration::ticks(1);

    explicit world(world_settings const& settings)
        : injector(id_base(settings.seed), settings.traced, settings.choices,
                   settings.longest_raced),
          settings_(settings),
          seeded_(settings.seed),
          chooser_(settings.chooser != nullptr ? settings.chooser
                   : settings.seed != 0        ? &seeded_
                                               : nullptr),
          serials_(id_base(settings.seed)),
          programs_bits_(random_bits::mix(~settings.seed)) {}

    /// Takes steps until the test may go on because `is_done()`. Returns false if nothing more can
    /// happen up to `horizon`, in which case time has not moved past the last thing that did.
    template <class Done>
    bool drive(Done const& is_done, time_point horizon, std::source_location place) {
        if (current_cell != nullptr || is_driving_) {
            throw_usage_error("a simulation",
                              "can't be driven from inside an isolate or a callback");
        }
        driving_scope const scope(*this, horizon);
        for (;;) {
            throw_if_failed(place);
            bool const may_go_on = !test_is_sending() && is_done();
            agents.set_ready(test_agent, may_go_on || test_is_sending());

            if (agents.ready().empty() && run_real_io({})) {
                count_step();
            } else if (offer_clock(may_go_on); agents.ready().empty()) {
                if (horizon_ != time_point::max() || !run_real_io(real_io_timeout)) {
                    return false;
                }
            } else if (agent_id const chosen = choose(); chosen == test_agent && may_go_on) {
                agents.set_ready(test_agent, false);
                return true;
            } else {
                step_within_limit(chosen);
                if (!failed_) {
                    offer_faults();
                }
            }
        }
    }

    /// Lets time pass in which nothing happens.
    void rest_until(time_point later) noexcept {
        advance_to(later);
        busy_since_ = now();
    }

    /// How many events the isolates have handled.
    std::size_t turns() const noexcept { return turns_; }

    void drive_until(std::function<bool()> const& is_done, char const* caller) override {
        try {
            if (!drive(is_done, time_point::max(), {})) {
                throw_failure(std::string(caller) + " can make no progress", {});
            }
        } catch (testing::failure const&) {
            end_everything();
            throw;
        }
    }

    void drive_shutdown(std::function<bool()> const& is_done) override {
        try {
            drive_until(is_done, "shutdown");
        } catch (...) {
            end_everything();
            while (!is_done()) {
                take_step(clock_agent);
            }
            throw;
        }
    }

    std::uint64_t next_random_bits() noexcept override { return programs_bits_.next(); }

    /// A long handler takes a little virtual time, and the others take steps meanwhile.
    void on_checkpoint() override {
        isolate_cell& cell = *current_cell;
        agent_id const self = agent_of(cell);
        ++agents[self].steps;
        advance_to(checkpoint_time.after(now()));
        count_step();

        // Other agents run on the stack above this handler, so a handler below it can't be resumed.
        agent_id const below = std::exchange(at_checkpoint_, self);
        if (below != test_agent) {
            refresh(below);
        }
        ++checkpoint_depth_;

        // This handler counts as ready, and resumes when it is chosen with an empty outbox.
        while (!failed_ && checkpoint_depth_ <= most_nested_checkpoints) {
            agents.set_ready(self, true);
            agents.set_ready(test_agent, test_is_sending());
            agents.set_ready(clock_agent, next_alarm() <= now());
            agent_id const chosen = choose();
            if (chosen == self && agents[self].outbox.empty()) {
                break;
            }
            step_within_limit(chosen);
        }
        --checkpoint_depth_;
        at_checkpoint_ = below;
        refresh(self);
        if (failed_ || is_ending_) {
            cell.request_abrupt_exit(exit_reason::killed);
        }
    }

    void fail(testing::failure const& failed) noexcept override {
        if (!failed_ && !is_ending_) {
            failed_ = failed;
        }
    }

    /// Throws what went wrong inside an isolate, if anything has since the last call.
    void throw_if_failed(std::source_location place) {
        if (failed_) [[unlikely]] {
            testing::failure const failed = *std::exchange(failed_, std::nullopt);
            raise(failed.place().line() != 0 ? failed : testing::failure(failed.what(), place));
        }
    }

    /// Throws `text`, and the state of every isolate.
    [[noreturn]] void throw_failure(std::string const& text, std::source_location place) {
        raise(testing::failure(with_report(text), place));
    }

    testing::report report() const {
        errors_seen_ = history_.uncaught_errors.size();
        testing::report seen = history_;
        for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
            if (!agents[id].cell->has_exited() && !agents[id].has_crashed) {
                seen.isolates.push_back(describe_live_isolate(agents, id));
            }
        }
        find_wait_cycles(agents, seen.wait_cycles);
        return seen;
    }

    /// The uncaught errors that no listener, failure or report has told of, one to a line.
    std::string unheard_errors() const {
        std::string text;
        for (std::size_t i = errors_seen_; i < history_.uncaught_errors.size(); ++i) {
            text.append("\n    ").append(history_.uncaught_errors[i]);
        }
        return settings_.fails_on_uncaught_errors ? std::string() : text;
    }

    void note(dead_letter const& lost) {
        if (!is_ending_ && !is_lost_by_stall(lost) && !is_due_to_crash(lost.target)) {
            std::string const what = lost.sender.empty() ? printing::short_name(*lost.type)
                                                         : lost.wire_name + " from " + lost.sender;
            history_.dead_letters.push_back(what + " for " + agents.label(agents.of(lost.target)) +
                                            ": " + make_error_code(lost.reason).message());
        }
    }

    void note(diagnostic const& said) {
        if (is_ending_ || is_crashing || is_due_to_crash(said.id)) {
            return;
        }
        agent_id const subject = agents.of(said.id);
        std::string const line = agents.label(subject) + ": " + said.text;

        if (said.kind == diagnostic_kind::deadlock) {
            history_.wait_cycles.push_back(line);
        } else if (said.kind == diagnostic_kind::link) {
            history_.link_troubles.push_back(line);
        } else if (said.kind == diagnostic_kind::external) {
            history_.external_troubles.push_back(line);
        } else if (said.kind == diagnostic_kind::restart) {
            history_.restarts.push_back(line);
            log.note(elapsed(), clock_agent, subject,
                     [&] { return said.text.substr(0, said.text.find('\n')); });
        } else if (said.kind == diagnostic_kind::uncaught_error) {
            history_.uncaught_errors.push_back(line);
            if (settings_.fails_on_uncaught_errors) {
                fail(testing::failure(line));
            }
        }
    }

    /// Has `cell` end at its next turn, for good.
    void kill_now(isolate_cell& cell) noexcept {
        thaw(agent_of(cell));
        if (!cell.has_exited()) {
            current_scope const inside(&cell);
            forbid_restart(cell);
        }
        if (!cell.has_exited()) {
            cell.request_abrupt_exit(exit_reason::killed);
            cell.nudge();
        }
    }

    /// Kills the isolates of `machine`, and forgets its services. The report leaves out their
    /// losses.
    void crash_machine(machine_id machine) noexcept {
        for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
            if (agents[id].machine == machine && !agents[id].cell->has_exited()) {
                agents[id].has_crashed = true;
                kill_now(*agents[id].cell);
            }
        }
        machine_services_.erase(machine);
        if (current_cell == nullptr) {
            empty_outbox(sending_agent());
            end_crashed_isolates();
        }
    }

    runtime_services* machine_services() override {
        machine_id const machine = current_machine();
        return machine != no_machine ? &machine_services_[machine] : nullptr;
    }

    /// Kills every isolate, without asking `chooser_` and without adding to the report.
    void end_everything() noexcept {
        is_ending_ = true;
        stop_injecting();
        faults.clear(*this);
        for (agent_id killed = first_isolate_agent;;) {
            for (; killed < agents.end_id(); ++killed) {
                kill_now(*agents[killed].cell);
            }
            agents.set_ready(test_agent, test_is_sending());
            agents.set_ready(clock_agent, false);
            if (!agents.ready().empty()) {
                take_step(agents.ready().front());
            } else if (!has_live_isolates()) {
                break;
            } else if (!run_real_io({})) {
                // An isolate is waiting for an operation that goes on, and has set an alarm.
                take_step(clock_agent);
            }
        }
        is_ending_ = false;
    }

    void close() noexcept override {
        destroy_context();
        end_everything();
        forget_isolates();
        machine_services_.clear();
        chooser_ = nullptr;  // A handle may keep the world alive after the order is destroyed.
    }

    /// Called with each failure before that is thrown. The handler may throw something else.
    std::function<void(testing::failure const&)> on_failure;

    bool is_crashing = false;  ///< The error that is being reported is the test's own doing.

    /// Where the capabilities that are made on this thread come from.
    std::uint64_t* serials() noexcept { return &serials_; }

private:
    static constexpr std::size_t most_nested_checkpoints = 64;
    static constexpr duration checkpoint_time = std::chrono::microseconds(10);
    static constexpr std::chrono::milliseconds real_io_timeout{5000};

    class driving_scope {
    public:
        driving_scope(world& driven, time_point horizon) noexcept
            : driven_(driven), outer_(std::exchange(current_failure_sink, &driven)) {
            driven.is_driving_ = true;
            driven.horizon_ = horizon;
            driven.steps_ = 0;
        }

        driving_scope(driving_scope const&) = delete;
        driving_scope& operator=(driving_scope const&) = delete;

        ~driving_scope() {
            driven_.end_stall();
            driven_.is_driving_ = false;
            current_failure_sink = outer_;
        }

    private:
        world& driven_;
        failure_sink* outer_;
    };

    static isolate_id id_base(std::uint64_t seed) noexcept {
        return seed % 1'000'000'007 * 1'000'000;
    }

    /// Puts the clock among the ready agents if an alarm may ring now.
    void offer_clock(bool test_may_go_on) {
        time_point const due = next_alarm();
        // A clock that is already due stays where it is in the ready list, so that it can't starve.
        agents.set_ready(clock_agent, due <= now() && agents.is_ready(clock_agent));
        bool const is_idle = agents.ready().empty();

        bool const rings =
            due <= now() || (due <= horizon_ && due != time_point::max() && !test_may_go_on &&
                             (is_idle || due <= settings_.stall.after(busy_since_)));
        if (rings && is_idle && due > now()) {
            busy_since_ = due;
            // With a horizon, a run that lets time pass will end, so it is not endless.
            if (horizon_ < end_of_time) {
                steps_ = 0;
            }
        }
        agents.set_ready(clock_agent, rings);
    }

    agent_id choose() {
        auto const ready = agents.ready();
        if (chooser_ == nullptr) {
            return ready.front();
        }
        agent_id const chosen = ready[chooser_->choose(ready)];
        chooser_->on_step({chosen, subject_of(chosen)});
        return chosen;
    }

    void step_within_limit(agent_id chosen) {
        turns_ += take_step(chosen) ? 1U : 0U;
        count_step();
    }

    void count_step() {
        if (++steps_ == settings_.step_limit) [[unlikely]] {
            fail(testing::failure(with_report("the run has not ended after " +
                                              std::to_string(steps_) +
                                              " steps; busiest: " + describe_busiest(agents))));
        }
    }

    /// Their state must be gone before a restart, which may need what that holds, such as a store.
    void end_crashed_isolates() noexcept {
        for (bool has_stepped = true; std::exchange(has_stepped, false);) {
            for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
                while (agents[id].has_crashed && agents.is_ready(id) && !agents[id].in_turn) {
                    take_step(id);
                    has_stepped = true;
                }
            }
        }
    }

    /// Whether `subject`, or whoever takes this step, has gone down with its machine.
    bool is_due_to_crash(isolate_id subject) const noexcept {
        return agents[agents.of(subject)].has_crashed || agents[sending_agent()].has_crashed;
    }

    bool has_live_isolates() const noexcept {
        for (agent_id id = first_isolate_agent; id < agents.end_id(); ++id) {
            if (!agents[id].cell->has_exited()) {
                return true;
            }
        }
        return false;
    }

    std::string with_report(std::string const& text) const {
        std::ostringstream out;
        out << text << "\nat " << printing::time_text(elapsed()) << " of virtual time:\n"
            << report();
        return out.str();
    }

    [[noreturn]] void raise(testing::failure const& failed) const {
        if (on_failure) {
            on_failure(failed);
        }
        throw testing::failure(failed);
    }

    world_settings settings_;
    uniform_order seeded_;
    order* chooser_;
    std::uint64_t serials_;
    std::map<machine_id, runtime_services> machine_services_;
    random_bits programs_bits_;  // Apart from the order's, so that a draw changes no schedule.
    testing::report history_;
    mutable std::size_t errors_seen_ = 0;  // How many uncaught errors a report has shown.
    std::optional<testing::failure> failed_;
    time_point busy_since_;  // When time last passed with no agent ready.
    std::size_t steps_ = 0;
    std::size_t turns_ = 0;
    agent_id at_checkpoint_ = test_agent;  // The topmost handler that waits at a checkpoint.
    std::size_t checkpoint_depth_ = 0;
    bool is_driving_ = false;
    bool is_ending_ = false;
};

}  // namespace isolates::detail
