#pragma once

#include <boost/config.hpp>
#include <boost/system/error_code.hpp>

#include <cstdint>
#include <string>

namespace isolates::detail {

/// The category of one of the library's enums of errors.
class BOOST_SYMBOL_VISIBLE enum_category final : public boost::system::error_category {
public:
    /// Null for a number that is no enumerator.
    using describer = char const* (*)(int code) noexcept;

    /// By its `id`, a category compares equal across shared libraries.
    constexpr enum_category(std::uint64_t id, char const* name, describer describe) noexcept
        : error_category(id), name_(name), describe_(describe) {}

    char const* name() const noexcept override { return name_; }

    using error_category::message;

    std::string message(int code) const override {
        char const* const text = describe_(code);
        return text != nullptr ? text : "unknown error " + std::to_string(code);
    }

private:
    char const* name_;
    describer describe_;
};

}  // namespace isolates::detail
