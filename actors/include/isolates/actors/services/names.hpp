// Each function acts on the current isolate's runtime, or on the one that it is given first. Names
// are compared byte for byte.
#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/services/detail/named_port.hpp>

#include <boost/system/result.hpp>
#include <boost/system/system_error.hpp>

#include <array>
#include <string>
#include <string_view>

namespace isolates {

namespace detail {

/// Keeps the compiler from instantiating the table before a program uses a name.
template <class... Ms>
using dependent_void = typename std::conditional<true, void, messages<Ms...>>::type;  // NOLINT

/// A template only so that a header-only program without names does not compile it.
template <class Void>
struct runtime_names {
    static bool add(runtime_state& runtime, std::string const& name, named_port port);
    static bool remove(runtime_state& runtime, std::string_view name);
    static std::shared_ptr<named_port const> find(runtime_state& runtime, std::string_view name);
};

template <class Port, class... Ms>
named_port name_entry_for(Port const& port, flat_list<Ms...>) {
    return {access::inside(port), {{&typeid(Ms), message_factory::index_of<Ms>(port)}...}};
}

template <class... Ms>
void register_in(runtime_state& runtime, std::string const& name, send_port<Ms...> const& port) {
    if (!port) {
        throw_usage_error("register_name", "was given an empty port");
    }
    named_port entry = name_entry_for(port, messages<Ms...>{});
    if (!runtime_names<dependent_void<Ms...>>::add(runtime, name, std::move(entry))) {
        throw boost::system::system_error(error::name_taken, '"' + printable(name) + '"');
    }
}

template <class A>
void register_in(runtime_state& runtime, std::string const& name, actor_ref<A> const& actor) {
    register_in(runtime, name, actor.port());
}

template <class Port, class... Ms>
boost::system::result<Port> lookup_in(runtime_state& runtime, std::string_view name,
                                      flat_list<Ms...>) {
    auto const entry = runtime_names<dependent_void<Ms...>>::find(runtime, name);
    if (!entry) {
        return make_error_code(error::unknown_name);
    }
    std::array<std::type_info const*, sizeof...(Ms)> const wanted{&typeid(Ms)...};
    std::array<std::uint8_t, sizeof...(Ms)> indices{};
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        auto found = entry->types.begin();
        while (found != entry->types.end() && *found->type != *wanted[i]) {
            ++found;
        }
        if (found == entry->types.end()) {
            return make_error_code(error::unknown_message);
        }
        indices[i] = found->index;
    }
    return access::make<Port>(entry->target, indices);
}

}  // namespace detail

/// Gives a `send_port` or an `actor_ref` a name, until that is unregistered or the port closes. A
/// name keeps an actor alive, and survives its restarts. Throws `system_error` with `name_taken` if
/// an open port has it; but an isolate that has been restarted may register again the names that it
/// registered before.
template <class Port>
void register_name(std::string const& name, Port const& port) {
    detail::register_in(detail::require_isolate("register_name").runtime(), name, port);
}

template <class Port>
void register_name(runtime& rt, std::string const& name, Port const& port) {
    detail::register_in(*detail::access::inside(rt), name, port);
}

/// Returns whether a port had the name.
template <class Void = void>
bool unregister_name(std::string_view name) {
    return detail::runtime_names<Void>::remove(detail::require_isolate("unregister_name").runtime(),
                                               name);
}

template <class Void = void>
bool unregister_name(runtime& rt, std::string_view name) {
    return detail::runtime_names<Void>::remove(*detail::access::inside(rt), name);
}

/// The port of that name, for some of its types. Fails with `unknown_name`, or with
/// `unknown_message` if it was not registered for all of `Ms`.
template <class... Ms>
boost::system::result<send_port<Ms...>> lookup(std::string_view name) {
    return detail::lookup_in<send_port<Ms...>>(detail::require_isolate("lookup").runtime(), name,
                                               messages<Ms...>{});
}

template <class... Ms>
boost::system::result<send_port<Ms...>> lookup(runtime& rt, std::string_view name) {
    return detail::lookup_in<send_port<Ms...>>(*detail::access::inside(rt), name,
                                               messages<Ms...>{});
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/services/detail/names.ipp>
#endif
