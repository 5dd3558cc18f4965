// What each path answers. The site runs inside the service isolate, and does no I/O.
#pragma once

#include <isolates/actors/inspection/trace_recorder.hpp>
#include <isolates/transport/observatory/detail/access_control.hpp>
#include <isolates/transport/observatory/detail/controls.hpp>
#include <isolates/transport/observatory/detail/json_forms.hpp>
#include <isolates/transport/observatory/detail/name_cache.hpp>
#include <isolates/transport/observatory/detail/page.hpp>
#include <isolates/transport/observatory/detail/profile_leases.hpp>
#include <isolates/transport/observatory/observatory_options.hpp>
#include <isolates/transport/observatory/perfetto.hpp>
#include <isolates/transport/observatory/prometheus.hpp>

#include <boost/json/serialize.hpp>

#include <array>
#include <chrono>
#include <limits>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace isolates::detail::observing {

class site {
public:
    site(runtime_state& observed, observatory_options const& options)
        : observed_(&observed),
          allows_control_(options.allow_control),
          stuck_after_(options.stuck_after),
          access_(options.token, options.hosts),
          controls_(observed),
          profiles_(watch(observed).profiler) {}

    std::string const& token() const noexcept { return access_.token; }

    /// Throws `http_error` unless the client may ask.
    void admit(http_request const& asked) const { access_.check(asked); }

    /// Throws `http_error` for a request that it won't serve. It answers `HEAD` as it does `GET`.
    /// @pre `asked` has been admitted.
    http_answer respond(http_request const& asked) {
        std::string const& path = asked.target.path;
        bool const is_control =
            path == "/api/pause" || path == "/api/resume" || path == "/api/kill";
        bool const takes_head = !is_control && path != "/trace";  // Nobody would get the trace.

        std::string const method = is_control ? "POST" : "GET";
        if (asked.method != method && !(takes_head && asked.method == "HEAD")) {
            return wrong_method(takes_head ? "GET, HEAD" : method);
        }
        if (path == "/trace") {
            return trace(asked.target);
        }
        return is_control ? control(asked.target) : read(asked.target);
    }

private:
    static constexpr isolate_id any_id = std::numeric_limits<isolate_id>::max();

    // In the order of `sort_by`.
    static constexpr std::array<std::string_view, 12> sort_names = {
        "id",      "name", "group",           "supervisor", "state",  "mailbox",
        "handled", "busy", "longest_handler", "heap",       "pauses", "restarts"};

    /// Errors and dead letters are kept from this call on.
    static runtime_watch& watch(runtime_state& observed) {
        if (observed.is_simulated()) {
            throw_usage_error("an observatory", "can't watch a simulation from its own thread; use "
                                                "inspect and trace_recorder");
        }
        return runtime_watch::of(observed);
    }

    static http_response wrong_method(std::string const& right) {
        return {.code = status::method_not_allowed,
                .body = "this path takes " + right + '\n',
                .headers = {{"Allow", right}}};
    }

    http_response read(request_target const& target) {
        if (target.path == "/") {
            return page();
        }
        if (target.path == "/api/state") {
            return {.type = "application/json", .body = serialize(state(target))};
        }
        if (target.path == "/metrics") {
            return {.type = "text/plain; version=0.0.4; charset=utf-8",
                    .body = prometheus_writer().write(*observed_, stuck_after_)};
        }
        throw http_error(status::not_found, "the paths are /, /metrics, /trace and /api/state");
    }

    /// The browser is told to run our style and script alone, and to load nothing else.
    static http_response page() {
        std::string html;
        for (std::string_view const part : page_parts) {
            html += part;
        }
        std::string policy = "default-src 'none'; connect-src 'self'; img-src data:; "
                             "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; ";
        policy += page_sources;
        return {.type = "text/html; charset=utf-8",
                .body = std::move(html),
                .headers = {{"Content-Security-Policy", policy}}};
    }

    static inspect_options table_options(request_target const& target) {
        return {
            .search = target.text("search"),
            .state = target.choice<isolate_state>("state", isolate_state_names),
            .supervisor = target.number("supervisor", any_id),
            .sort = target.choice<sort_by>("sort", sort_names).value_or(sort_by::id),
            .reversed = target.number("reversed", 1) == 1,
            .offset = target.number<std::size_t>("offset", 10'000).value_or(0),
            .limit = target.number<std::size_t>("limit", 1000).value_or(50),
        };
    }

    /// The isolates that an answer refers to by their id, and does not list.
    static std::set<isolate_id> mentioned_in(inspection const& seen,
                                             std::span<std::vector<isolate_info> const> lists) {
        std::set<isolate_id> ids;
        for (recent_error const& each : seen.errors) {
            ids.insert(each.name.empty() ? each.id : 0);
        }
        for (recent_dead_letter const& each : seen.dead_letters) {
            ids.insert(each.letter.target);
        }

        std::set<isolate_id> needs_no_name{0};
        for (std::vector<isolate_info> const& list : lists) {
            for (isolate_info const& each : list) {
                needs_no_name.insert(each.id);
                ids.insert(each.supervisor);
                ids.insert(each.waits_for.begin(), each.waits_for.end());
            }
        }
        std::erase_if(ids, [&](isolate_id id) { return needs_no_name.contains(id); });
        return ids;
    }

    /// All that the page shows.
    json::object state(request_target const& target) {
        isolate_id const detailed = target.number("detail", any_id).value_or(0);
        std::array lists{
            selection(table_options(target)),
            selection({.id = detailed}),
            selection({.state = isolate_state::stuck, .limit = 10}),
            selection({.is_supervisor = true, .limit = 50}),
            selection({.is_supervisor = false,
                       .is_supervised = true,
                       .sort = sort_by::restarts,
                       .limit = 100}),
        };
        enum { table, detail, stuck, supervisors, children };

        survey pass(*observed_, stuck_after_, inspect_options{}.patience);
        time_point const began = time_point::clock::now();
        inspection const seen = pass.run(lists);

        std::vector<std::vector<isolate_info>> listed;
        listed.reserve(lists.size());
        for (selection& each : lists) {
            listed.push_back(pass.list(each));
        }
        std::set<isolate_id> mentioned = mentioned_in(seen, listed);
        if (auto const parent = target.number("supervisor", any_id)) {
            mentioned.insert(*parent);
        }
        return {
            {"clock", seconds_in(began.time_since_epoch())},
            {"metrics", to_json(seen.metrics)},
            {"totals", to_json(seen.totals)},
            {"isolates", to_json(listed[table])},
            {"matching", lists[table].matching()},
            {"detail", to_json(listed[detail])},
            {"stuck", to_json(listed[stuck])},
            {"supervisors", to_json(listed[supervisors])},
            {"children", to_json(listed[children])},
            {"tree_size", lists[supervisors].matching() + lists[children].matching()},
            {"errors", to_json(seen.errors)},
            {"dead_letters", to_json(seen.dead_letters)},
            {"names", names_.names_of(mentioned, pass)},
            {"profile", listed[detail].empty() ? json::value() : profile_of(detailed)},
            {"allow_control", allows_control_},
            {"paused_here", controls_.has_paused(detailed)},
        };
    }

    json::value profile_of(isolate_id id) { return to_json(profiles_.renew(id), types_); }

    http_response control(request_target const& target) {
        if (!allows_control_) {
            throw http_error(status::forbidden, "control needs observatory_options::allow_control");
        }
        std::optional<isolate_id> const id = target.number("id", any_id);
        if (!id) {
            throw http_error(status::bad_request, "id is missing");
        }
        if (target.path == "/api/pause") {
            controls_.pause(*id);
        } else if (target.path == "/api/resume") {
            controls_.resume(*id);
        } else {
            controls_.kill(*id);
        }
        return {.code = status::accepted, .body = "requested\n"};
    }

    delayed_response trace(request_target const& target) const {
        duration const length =
            std::chrono::duration<double>(target.number("seconds", 60.0).value_or(3));
        trace_options options;
        options.limit = target.number<std::size_t>("limit", 1'000'000).value_or(options.limit);

        auto const running = start_recording(options);
        return {.delay = length,
                .finish = [running] { return trace_file(running->recorder.stop()); }};
    }

    /// Lets `make_shared` construct a recorder, which can't be moved.
    struct recording {
        recording(runtime_state& observed, trace_options options)
            : recorder(access::make<trace_recorder>(observed, options)) {}

        trace_recorder recorder;
    };

    std::shared_ptr<recording> start_recording(trace_options options) const {
        try {
            return std::make_shared<recording>(*observed_, options);
        } catch (usage_error const&) {
            throw http_error(status::conflict, "another trace is being recorded");
        }
    }

    static http_response trace_file(recorded_trace const& recorded) {
        return {.type = "application/json",
                .body = to_perfetto(recorded),
                .headers = {{"Content-Disposition", "attachment; filename=isolates-trace.json"}}};
    }

    ref<runtime_state> const observed_;
    bool const allows_control_;
    duration const stuck_after_;
    access_control const access_;
    controls controls_;
    name_cache names_;
    profile_leases profiles_;
    type_names types_;
};

}  // namespace isolates::detail::observing
