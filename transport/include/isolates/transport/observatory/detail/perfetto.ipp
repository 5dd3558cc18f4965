#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/transport/config.hpp>
#include <isolates/transport/observatory/perfetto.hpp>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <chrono>
#include <map>
#include <string>

namespace isolates::detail::observing {

/// Writes the Trace Event format one event at a time, which takes far less memory than a tree.
class perfetto_writer {
public:
    std::string write(recorded_trace const& trace) && {
        add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "isolates"}}}});
        add_track(0, "outside any isolate");
        for (auto const& [id, name] : trace.names) {
            add_track(id, (name.empty() ? "isolate" : printable(name)) + " #" + std::to_string(id));
        }
        for (recorded_event const& each : trace.events) {
            add_event(each);
        }
        boost::json::object const notes{{"truncated", trace.is_truncated}};
        return std::move(text_) + "\n],\"otherData\":" + serialize(notes) + "}\n";
    }

private:
    static double microseconds(std::chrono::nanoseconds time) noexcept {
        return std::chrono::duration<double, std::micro>(time).count();
    }

    void add(boost::json::object event) {
        event["pid"] = 1;
        text_ += text_.empty() ? R"({"displayTimeUnit":"ns","traceEvents":[)" : ",";
        text_ += '\n';
        text_ += serialize(event);
    }

    /// Perfetto keeps 32 bits of a thread's id, which is too few for an isolate's.
    void add_track(isolate_id id, std::string const& name) {
        std::size_t const track = tracks_.size() + 1;
        tracks_[id] = track;
        add({{"ph", "M"}, {"name", "thread_name"}, {"tid", track}, {"args", {{"name", name}}}});
    }

    void add_slice(isolate_id id, std::string const& name, std::chrono::nanoseconds begin,
                   std::chrono::nanoseconds end) {
        add({{"ph", "X"},
             {"name", name},
             {"tid", tracks_.at(id)},
             {"ts", microseconds(begin)},
             {"dur", microseconds(end - begin)}});
    }

    void add_arrow_end(char const* phase, isolate_id id, std::chrono::nanoseconds at) {
        add({{"ph", phase},
             {"bp", "e"},
             {"cat", "message"},
             {"name", "message"},
             {"id", arrows_},
             {"tid", tracks_.at(id)},
             {"ts", microseconds(at)}});
    }

    void add_event(recorded_event const& ran) {
        std::string const what =
            printable(ran.actor_state.empty() ? ran.what : ran.what + " in " + ran.actor_state);
        add_slice(ran.id, ran.has_ended ? what : what + " (unfinished)", ran.begin, ran.end);
        if (!ran.sent) {
            return;
        }
        // An arrow starts in a slice, and the sender may be in none that was recorded.
        add_slice(ran.sent->sender, "send", ran.sent->at,
                  ran.sent->at + std::chrono::nanoseconds(1));
        ++arrows_;
        add_arrow_end("s", ran.sent->sender, ran.sent->at);
        add_arrow_end("f", ran.id, ran.begin);
    }

    std::string text_;
    std::map<isolate_id, std::size_t> tracks_;
    std::size_t arrows_ = 0;
};

}  // namespace isolates::detail::observing

ISOLATES_TRANSPORT_COMPILED std::string isolates::to_perfetto(recorded_trace const& trace) {
    return detail::observing::perfetto_writer().write(trace);
}
