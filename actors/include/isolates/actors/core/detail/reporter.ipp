#pragma once

#include <isolates/actors/core/detail/reporter.hpp>

namespace isolates::detail {

reporter::reporter(scheduler* const& clock, std::function<void(diagnostic const&)> on_diagnostic,
                   std::function<void(dead_letter const&)> on_dead_letter) noexcept
    : clock_(clock),
      on_diagnostic_(std::move(on_diagnostic)),
      on_dead_letter_(std::move(on_dead_letter)) {}

reporter::~reporter() {
    delete watcher();
}

void reporter::report(dead_letter const& envelope) noexcept {
    losses.tell([&](loss_watcher& each) { each.on_dead_letter(envelope); });
    dead_letters.add();
    if (observer* const watching = watcher()) {
        watching->on_dead_letter(envelope);
    }
    // Sequential, as is the count: either we see that a summary has taken the example, or that
    // summary sees our count.
    if (!has_example_.load()) {
        call_handler([&] { on_dead_letter_ ? on_dead_letter_(envelope) : note(envelope); });
    }
}

void reporter::close() noexcept {
    call_handler([&] { summarize(); });
    std::lock_guard const lock(mutex_);
    closed_ = true;
    on_diagnostic_ = nullptr;
    on_dead_letter_ = nullptr;
}

void reporter::pass_on(diagnostic const& said) const {
    if (observer* const watching = watcher()) {
        watching->on_diagnostic(said);
    }
    on_diagnostic_ ? on_diagnostic_(said) : print_diagnostic(said);
}

void reporter::note(dead_letter const& envelope) {
    example_ = envelope;
    if (is_counting_) {
        has_example_.store(true);
    } else {
        summarize_and_count_on();
    }
}

void reporter::summarize_and_count_on() {
    is_counting_ = true;
    clock_->arm(*this, clock_->now() + std::chrono::seconds(1));
    summarize();
}

void reporter::ring() noexcept {
    clock_->schedule(*this);
}

turn_result reporter::run_turn(time_slice&) noexcept {
    call_handler([this] {
        is_counting_ = false;
        if (has_example_.exchange(false)) {
            summarize_and_count_on();
        }
    });
    return turn_result::finished;
}

void reporter::summarize() {
    std::uint64_t const total = dead_letters.get();
    std::uint64_t const count = total - std::exchange(summarized_, total);
    if (count == 0 || on_dead_letter_) {
        return;
    }
    std::string text = std::to_string(count);
    text.append(count == 1 ? " undelivered message or reply, of type "
                           : " undelivered messages or replies, such as one of type ");
    text.append(example_.type_name());
    text.append(example_.sender.empty() ? "" : " from ").append(example_.sender);
    text.append(" for ").append(describe_isolate(example_.target, {}));
    text.append(": ").append(make_error_code(example_.reason).message());
    pass_on({diagnostic_kind::dead_letters, example_.target, std::move(text)});
}

}  // namespace isolates::detail
