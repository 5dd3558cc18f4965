#pragma once

#include <isolates/actors/ports/raw_receive_port.hpp>
#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/spawn/spawn.hpp>
#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/transport_error.hpp>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates {

namespace detail {

/// Spawns the isolate that runs `entry`. Returns an empty handle if the entry takes other
/// arguments.
using entry_spawner = std::function<isolate(
    launch_settings&, std::vector<std::string> const& parameter_names, event_ptr entry)>;

/// Opens the port at which a child takes the `launch_request` for one entry.
using launch_port_opener = std::function<port_offer(entry_spawner const&)>;

}  // namespace detail

/// A function that a child process can run, and the name that its parent asks for it by.
class child_entry {
public:
    /// `entry` is a function, or a lambda without captures whose parameters have no `auto`. It
    /// returns `void` or `asio::awaitable<void>`.
    template <class Entry>
    child_entry(std::string_view name, Entry entry) : name_(name), inside_(opener_for(+entry)) {}

    std::string const& name() const noexcept { return name_; }

private:
    friend detail::access;

    template <class Result, class... Parameters>
    static detail::launch_port_opener opener_for(Result (*entry)(Parameters...)) {
        using message = detail::launch_request<std::remove_cvref_t<Parameters>...>;
        static_assert(std::is_void_v<Result> ||
                          std::is_same_v<Result, boost::asio::awaitable<void>>,
                      "isolates: nobody would get this entry's result; make it return void or "
                      "asio::awaitable<void>, and send the result to a port");
        static_assert(wire_message<message>,
                      "isolates: a parameter of this entry can't come from another process; take "
                      "values, ports and handles");

        return [entry](detail::entry_spawner const& spawn_root) {
            auto launch = [entry, spawn_root](request<message> asked) {
                // Arguments that have been decoded are the entry's own, and need no copy.
                auto call = [entry, sent = std::move(asked.message().arguments)]() mutable {
                    return detail::call_entry(entry, sent);
                };
                isolate const root =
                    spawn_root(asked.message().settings,
                               detail::argument_names<std::remove_cvref_t<Parameters>...>(),
                               detail::make_entry(std::move(call)));
                root ? asked.reply(root) : asked.fail(transport_error::bad_arguments);
            };
            return detail::offer_of(open_port<message>(launch).sender());
        };
    }

    std::string name_;
    detail::launch_port_opener inside_;
};

/// The first line of `main` in any program that `async_spawn_process` starts.
///
/// In a child, it runs the entry that the parent has asked for, in a runtime with `options`, and
/// returns the status for `main` to return. Otherwise it returns nothing, at once.
[[nodiscard]] std::optional<int> run_if_child(int argc, char const* const* argv,
                                              std::initializer_list<child_entry> entries,
                                              runtime_options options = {});

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/process/detail/run_if_child.ipp>
#endif
