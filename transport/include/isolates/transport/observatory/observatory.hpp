#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/transport/observatory/observatory_options.hpp>

#include <memory>
#include <string>
#include <utility>

namespace isolates {

namespace detail::observing {
class server;
}  // namespace detail::observing

/// Serves a live page of a runtime's isolates at `/`, Prometheus' metrics at `/metrics`, and a
/// trace for Perfetto at `/trace`, for as long as it exists.
///
/// It is a service isolate in a runtime of its own, with one thread. So it answers while every
/// worker is stuck, keeps no `join` or shutdown waiting, and may outlive what it observes. It uses
/// no CPU between requests.
///
/// A constructor throws `usage_error` for bad options or a simulation, and `system_error` if it
/// can't listen. The destructor ends all connections, and the pauses that were made through it. If
/// an answer takes more than 50 ms, the page waits 20 times that long before it asks again, up to
/// 10 seconds.
class observatory {
public:
    explicit observatory(runtime& observed, observatory_options options = {})
        : observatory(*detail::access::inside(observed), std::move(options)) {}

    /// Observes the current isolate's runtime.
    explicit observatory(observatory_options options = {})
        : observatory(detail::require_isolate("observatory").runtime(), std::move(options)) {}

    observatory(observatory const&) = delete;
    observatory& operator=(observatory const&) = delete;

    ~observatory() {
        detail::current_scope const outside(nullptr);
        service_.kill(priority::immediate);
        home_.join();
    }

    /// The page's address, with the token.
    std::string url() const { return url("/"); }

    /// The same for another path, such as `/metrics`.
    std::string url(std::string const& path) const;

    std::string const& token() const noexcept;

private:
    observatory(detail::runtime_state& observed, observatory_options options);

    runtime home_;
    std::shared_ptr<detail::observing::server>
        server_;  // The service isolate's, but for its constants.
    isolate service_;
};

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/observatory/detail/observatory.ipp>
#endif
