#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/transport/process/detail/child_keeper.hpp>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace isolates {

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
    static detail::child_keeper::port_opener opener_for(Result (*entry)(Parameters...)) {
        using message = detail::launch_request<std::remove_cvref_t<Parameters>...>;
        static_assert(std::is_void_v<Result> ||
                          std::is_same_v<Result, boost::asio::awaitable<void>>,
                      "isolates: nobody would get this entry's result; make it return void or "
                      "asio::awaitable<void>, and send the result to a port");
        static_assert(wire_message<message>,
                      "isolates: a parameter of this entry can't come from another process; take "
                      "values, ports and handles");

        return [entry](detail::child_keeper& keeper) {
            auto launch = [entry, &keeper](request<message> asked) {
                keeper.launch(entry, std::move(asked));
            };
            return detail::offer_of(open_port<message>(launch).sender());
        };
    }

    std::string name_;
    detail::child_keeper::port_opener inside_;
};

/// The first line of `main` in any program that `async_spawn_process` starts.
///
/// In a child, it runs the entry that the parent has asked for, in a runtime with `options`, and
/// returns the status for `main` to return. Otherwise it returns nothing, at once.
[[nodiscard]] inline std::optional<int> run_if_child(int argc, char const* const* argv,
                                                     std::initializer_list<child_entry> entries,
                                                     runtime_options options = {}) {
    char const* const wanted = std::getenv(detail::child_variable);
    if (wanted == nullptr || argc != 2 || std::string_view(argv[1]) != detail::child_argument) {
        return std::nullopt;
    }
    auto const* const entry = std::ranges::find(entries, wanted, &child_entry::name);
    detail::name_this_thread(wanted);
    ::unsetenv(detail::child_variable);

    detail::adopt_orphans();
    detail::output_journal shared = detail::take_parents_journal();
    detail::parent_watch const watch;
    link_limits const limits = detail::parents_limits();
    detail::child_keeper keeper(options.grace);
    options.on_diagnostic = [&keeper,
                             given = std::move(options.on_diagnostic)](diagnostic const& said) {
        keeper.note(said);
        given ? given(said) : detail::print_diagnostic(said);
    };
    runtime rt(std::move(options));
    rt.run([&] {
        keeper.start(detail::take_parents_socket(), std::move(shared), limits,
                     entry != entries.end() ? detail::access::inside(*entry) : nullptr);
    });

    // The parent may be slow to take what is left, and kills the process if it has no more time.
    rt.shutdown(duration::max());
    if (!keeper.has_ended_normally()) {
        detail::kill_own_descendants();
    }
    return keeper.status();
}

}  // namespace isolates
