// Tells a handler that takes a message by a harmless conversion, such as a string as a view, from
// one that only hides that the message has no handler.
#pragma once

#include <type_traits>
#include <utility>

namespace isolates::detail {

template <class Handler, class Result, class Parameter>
concept has_overload =
    requires { static_cast<Result (Handler::*)(Parameter)>(&Handler::operator()); } || requires {
        static_cast<Result (Handler::*)(Parameter) const>(&Handler::operator());
    } || (std::is_pointer_v<Handler> && std::is_convertible_v<Handler, Result (*)(Parameter)>);

/// The forms are in this order so that a generic handler is instantiated as a call would do it.
template <class Handler, class Argument, class Result = std::invoke_result_t<Handler&, Argument>>
concept takes_exactly =
    has_overload<Handler, Result, Argument> || has_overload<Handler, Result, Argument&&> ||
    has_overload<Handler, Result, Argument const&>;

/// Braces refuse a narrowing conversion.
template <class Handler, class Argument>
concept narrows = std::is_convertible_v<Argument, long double> &&
                  !requires(Handler& handler) { handler({std::declval<Argument>()}); };

template <class Handler, class Argument, class Other>
concept reaches_handler_of =
    !std::is_same_v<Argument, Other> && std::is_convertible_v<Argument, Other> &&
    takes_exactly<Handler, Other>;

}  // namespace isolates::detail
