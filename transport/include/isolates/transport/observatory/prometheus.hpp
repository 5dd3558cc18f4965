#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/inspection/inspect.hpp>

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <string_view>

namespace isolates {

namespace detail::observing {

/// Writes Prometheus' text format. A name that ends in `_total` is a counter's.
class prometheus_writer {
public:
    std::string write(runtime_state& runtime, duration stuck_after) && {
        constexpr std::size_t most_of_each = 20;
        std::array leaders{
            selection({.state = isolate_state::stuck, .limit = most_of_each}),
            selection({.sort = sort_by::mailbox, .limit = most_of_each}),
            selection({.sort = sort_by::busy, .limit = most_of_each}),
            selection({.sort = sort_by::heap, .limit = most_of_each}),
        };
        survey pass(runtime, stuck_after, inspect_options{}.patience);
        inspection const seen = pass.run(leaders);
        for (selection& each : leaders) {
            for (isolate_info& leader : pass.list(each)) {
                listed_.try_emplace(leader.id, std::move(leader));
            }
        }

        add_metrics(seen.metrics);
        add_totals(seen.totals);
        add_isolates();
        return std::move(text_);
    }

private:
    void add_metrics(runtime_metrics const& now) {
        add("threads", "Threads of the pool.", now.threads);
        add("steals_total", "Times that a worker took isolates from another's queue.", now.steals);
        add("dead_letters_total", "Messages destroyed without being handled.", now.dead_letters);
        add("refused_control_total", "Control requests that lacked their capability.",
            now.refused_control);
        add("uncaught_errors_total", "Exceptions that left a handler.", now.uncaught_errors);
        add("links", "Open connections to other processes.", now.links);
        add("links_lost_total", "Connections to other processes that were lost.", now.links_lost);
    }

    void add_totals(isolate_totals const& sums) {
        begin_family("live", "Isolates that have not exited, by state.");
        for (std::size_t i = 0; i < isolate_state_names.size(); ++i) {
            add_sample('{' + label("state", isolate_state_names[i]) + '}', sums.by_state[i]);
        }
        add("spawned_total", "Isolates that were started.", sums.spawned);
        add("handled_messages_total", "Messages that handlers have taken.", sums.handled);
        add("busy_seconds_total", "Time spent in handlers, over all threads.", sums.busy);
        add("mailbox_messages", "Messages that wait for a handler.", sums.mailbox);
        add("heap_bytes", "Bytes in use of the isolates' own heaps.", sums.heap);
    }

    void add_isolates() {
        using info = isolate_info;
        add_each("isolate_mailbox_messages", "Messages that wait for it.", &info::mailbox);
        add_each("isolate_handled_messages_total", "Messages that it has taken.", &info::handled);
        add_each("isolate_busy_seconds_total", "Time spent in its handlers.", &info::busy);
        add_each("isolate_longest_handler_seconds", "Its longest handler.", &info::longest_handler);
        add_each("isolate_running_seconds", "How long its handler has run.", &info::running_for);
        add_each("isolate_heap_bytes", "Bytes in use of its heap.", &info::heap);
        add_each("isolate_pauses", "Pauses of it that are in force.", &info::pauses);
        add_each("isolate_restarts_total", "Times that it was restarted.", &info::restarts);
    }

    void add(std::string_view name, std::string_view help, auto value) {
        begin_family(name, help);
        add_sample("", value);
    }

    void add_each(std::string_view name, std::string_view help, auto figure) {
        begin_family(name, help);
        for (auto const& [id, each] : listed_) {
            add_sample('{' + label("id", std::to_string(id)) + ',' + label("name", each.name) +
                           ',' + label("actor", each.type) + ',' + label("group", each.group) + '}',
                       each.*figure);
        }
    }

    void begin_family(std::string_view name, std::string_view help) {
        family_.assign("isolates_").append(name);
        text_.append("# HELP ").append(family_).append(" ").append(help).append("\n");
        text_.append("# TYPE ").append(family_);
        text_.append(name.ends_with("_total") ? " counter\n" : " gauge\n");
    }

    void add_sample(std::string const& labels, auto value) {
        text_.append(family_).append(labels).append(" ").append(number(value)).append("\n");
    }

    static std::string number(std::uint64_t count) { return std::to_string(count); }

    /// In seconds, whatever the locale.
    static std::string number(std::chrono::nanoseconds time) {
        constexpr std::int64_t billion = 1'000'000'000;
        return std::to_string(time.count() / billion) + '.' +
               std::to_string(billion + time.count() % billion).substr(1);
    }

    static std::string label(std::string name, std::string_view text) {
        constexpr std::size_t longest = 100;
        name += "=\"";
        for (char const each : printable(text, longest)) {
            if (each == '\\' || each == '"') {
                name += '\\';
            }
            name += each;
        }
        return name + '"';
    }

    std::map<isolate_id, isolate_info> listed_;
    std::string family_;
    std::string text_;
};

}  // namespace detail::observing

/// What an observatory serves at `/metrics`, for an application that has a server of its own. It
/// has at most 660 series, however many isolates there are. It runs as `runtime::inspect` does.
inline std::string to_prometheus(runtime& measured,
                                 duration stuck_after = inspect_options{}.stuck_after) {
    return detail::observing::prometheus_writer().write(*detail::access::inside(measured),
                                                        stuck_after);
}

}  // namespace isolates
