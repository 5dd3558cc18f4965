// In Boost 1.81, `co_await` of a deferred operation that completes with `(exception_ptr, T)` does
// not compile: Asio writes `*result` where it means `*result.ex_`. This supplies that operator,
// which argument-dependent lookup finds for Asio's internal result type only. Boost 1.82 mended it.
#pragma once

#include <boost/version.hpp>

#if BOOST_VERSION < 108200

#include <concepts>
#include <exception>

namespace boost::asio::detail {

template <class Result>
    requires requires(Result& result) {
        { result.ex_ } -> std::same_as<std::exception_ptr*&>;
        result.value_;
    }
std::exception_ptr& operator*(Result& result) noexcept {
    return *result.ex_;
}

}  // namespace boost::asio::detail

#endif
