// An operation fails with an `error_code` or with an `exception_ptr`. These convert between them.
#pragma once

#include <isolates/actors/core/error.hpp>

#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <exception>
#include <type_traits>

namespace isolates::detail::patterns {

using error_code = boost::system::error_code;

template <class T>
concept failure_type = std::is_same_v<T, error_code> || std::is_same_v<T, std::exception_ptr>;

template <failure_type Failure>
Failure failure_as(error_code const& code) {
    if constexpr (std::is_same_v<Failure, error_code>) {
        return code;
    } else {
        return std::make_exception_ptr(boost::system::system_error(code));
    }
}

/// @pre `thrown` is not null.
template <failure_type Failure>
Failure failure_as(std::exception_ptr const& thrown) {
    if constexpr (std::is_same_v<Failure, std::exception_ptr>) {
        return thrown;
    } else {
        try {
            std::rethrow_exception(thrown);
        } catch (boost::system::system_error const& failed) {
            return failed.code();
        } catch (...) {
            return error::handler_threw;
        }
    }
}

}  // namespace isolates::detail::patterns
