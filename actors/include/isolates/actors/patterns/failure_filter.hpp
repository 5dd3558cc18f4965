#pragma once

#include <isolates/actors/patterns/detail/failures.hpp>

#include <boost/system/error_code.hpp>

#include <exception>
#include <new>
#include <type_traits>
#include <variant>

namespace isolates {

/// Picks some failures out: a function or a lambda that takes an `error_code`, or else a
/// `std::exception_ptr`, and returns `bool`. It must not throw.
///
/// A failure of the other kind is converted. A `system_error` stands for its code, and any other
/// exception for `error::handler_threw`.
///
/// A lambda may capture up to four references or plain values. So there is nothing to destroy, and
/// braced options are safe inside `co_await` on GCC 12.
class failure_filter {
public:
    template <class Predicate>
        requires std::is_invocable_r_v<bool, Predicate const&, boost::system::error_code const&> ||
                 std::is_invocable_r_v<bool, Predicate const&, std::exception_ptr const&>
    failure_filter(Predicate predicate) noexcept : call_(&call<Predicate>) {
        static_assert(std::is_trivially_copy_constructible_v<Predicate> &&
                          std::is_trivially_destructible_v<Predicate> &&
                          sizeof(Predicate) <= sizeof storage_ &&
                          alignof(Predicate) <= alignof(void*),
                      "isolates: `.when` may capture up to four references or plain values; "
                      "capture anything else by reference");
        ::new (static_cast<void*>(storage_)) Predicate(predicate);
    }

    /// A failure of either kind.
    using failure = std::variant<boost::system::error_code, std::exception_ptr>;

    /// @pre `failed` is a failure, and no success.
    bool picks(failure const& failed) const { return call_(storage_, failed); }

private:
    template <class Predicate>
    static bool call(void const* storage, failure const& failed) {
        using code = boost::system::error_code;
        using taken = std::conditional_t<std::is_invocable_v<Predicate const&, code const&>, code,
                                         std::exception_ptr>;
        auto const convert = [](auto const& any) {
            return detail::patterns::failure_as<taken>(any);
        };
        return (*std::launder(static_cast<Predicate const*>(storage)))(std::visit(convert, failed));
    }

    alignas(void*) unsigned char storage_[4 * sizeof(void*)]{};
    bool (*call_)(void const*, failure const&);
};

}  // namespace isolates
