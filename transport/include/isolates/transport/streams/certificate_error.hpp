#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/serialization/detail/enum_category.hpp>

#include <boost/system/error_code.hpp>

namespace isolates {

namespace detail {

char const* describe_certificate_error(int code) noexcept;

ISOLATES_VISIBLE inline constexpr enum_category the_certificate_category{
    0x7c41'e9a2'0b6f'd358ULL, "isolates.certificate", &describe_certificate_error};

}  // namespace detail

/// Why a node's own certificate can't be used. The values and the messages are OpenSSL's, such as
/// `X509_V_ERR_CERT_HAS_EXPIRED` and "certificate has expired".
inline boost::system::error_category const& certificate_category() noexcept {
    return detail::the_certificate_category;
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/streams/detail/certificate_error.ipp>
#endif
