#pragma once

#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/testing/detail/world/agents.hpp>
#include <isolates/actors/testing/print.hpp>
#include <isolates/actors/testing/trace.hpp>

#include <algorithm>
#include <string>
#include <typeindex>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

/// Writes a simulation's trace. An exploration turns the log off in all but its last run, and a
/// step then costs one branch.
class trace_log {
public:
    /// Which entries, if there are too many. Faults are always kept.
    enum class keeps { nothing, first, last };

    explicit trace_log(keeps kept) : is_on_(kept != keeps::nothing), kept_(kept) {
        show_fields(messages<bool, int, long, unsigned, unsigned long, double, std::string,
                             exit_notice, error_notice>{});
    }

    /// Has messages of these types, and the replies to them, shown with their fields.
    template <class... Ms>
    void show_fields(flat_list<Ms...>) {
        if (is_on_) {
            (add_printer<Ms>(), ...);
        }
    }

    /// `what()` gives the text, and is called only if the log is on.
    template <class What>
    void note(duration at, agent_id from, agent_id to, What what) {
        if (!is_on_) {
            return;
        }
        if (kept_ == keeps::last && entries_.size() >= next_trim_) {
            trim();
        }
        if (kept_ == keeps::first && entries_.size() >= most_entries) {
            ++omitted_;
        } else if (std::string text = what(); !text.empty()) {
            entries_.push_back({at, from, to, std::move(text)});
        }
    }

    template <class What>
    void note_fault(duration at, agent_id where, What what) {
        if (is_on_) {
            entries_.push_back({at, clock_agent, where, what(), true});
        }
    }

    /// Empty for an event that means nothing to a reader.
    std::string describe(event& posted) const {
        auto const [verb, mail, failure] = posted.summary();
        std::string text = verb != nullptr ? verb : "";
        if (mail != nullptr) {
            auto const printer = printers_.find(mail->content_type());
            text.append(text.empty() ? "" : " ")
                .append(printer != printers_.end() ? printer->second(*mail)
                                                   : printing::short_name(mail->type()));
        }
        return failure != nullptr && *failure ? text + ": " + failure->message() : text;
    }

    testing::trace read(agent_table const& names) const {
        testing::trace written{.omitted = omitted_, .omitted_before = trimmed_};
        for (auto const& [at, from, to, what, is_fault] : entries_) {
            bool const by_itself = from == clock_agent;
            written.entries.push_back(
                {at, by_itself ? "" : names.label(from), names.label(to), what, is_fault});
        }
        return written;
    }

private:
    static constexpr std::size_t most_entries = 10'000;

    struct entry {
        duration at;
        agent_id from;
        agent_id to;
        std::string what;
        bool is_fault = false;
    };

    void trim() {
        auto const end = entries_.end() - most_entries;
        auto const gap =
            std::remove_if(entries_.begin(), end, [](entry const& each) { return !each.is_fault; });
        trimmed_ += static_cast<std::size_t>(end - gap);
        entries_.erase(gap, end);
        next_trim_ = 2 * entries_.size();
    }

    template <class M>
    void add_printer() {
        printers_[typeid(arrival<M>)] = [](envelope& mail) {
            return testing::to_text(content_of<arrival<M>>(mail));
        };
        if constexpr (request_message<M>) {
            using reply = typename M::reply_type;
            if constexpr (!std::is_void_v<reply> && !request_message<reply>) {
                add_printer<reply>();
            }
        }
    }

    bool is_on_;
    keeps kept_;
    std::vector<entry> entries_;
    std::size_t omitted_ = 0;
    std::size_t trimmed_ = 0;
    std::size_t next_trim_ = 2 * most_entries;
    std::unordered_map<std::type_index, std::string (*)(envelope&)> printers_;
};

}  // namespace isolates::detail
