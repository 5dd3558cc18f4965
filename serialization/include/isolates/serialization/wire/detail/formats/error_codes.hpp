#pragma once

#include <isolates/serialization/wire/detail/category_registry.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

#include <boost/system/error_code.hpp>

#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

namespace isolates::detail::encoding {

/// Boost's or the standard's.
template <class T>
struct error_code_format {
    using parts = leaf;

    static void write(output& out, T const& written) {
        std::error_code const code = written;
        std::string_view const category = code.category().name();

        // Every reader knows these two, so their messages need not travel.
        bool const is_universal = category == "generic" || category == "system";
        encoding::write_record(out, category, code.value(),
                               is_universal ? std::string() : code.message());
    }

    static void read(input& in, T& code) {
        std::string_view category;
        int value = 0;
        std::string_view message;
        encoding::read_whole_record(in, category, value, message);
        code = category_registry::code_for(category, value, message);

        // With MinGW, Boost's own two don't convert to the standard's.
        if constexpr (std::is_same_v<T, std::error_code>) {
            if (category == "generic")
                code.assign(value, std::generic_category());
            if (category == "system")
                code.assign(value, std::system_category());
        }
    }
};

}  // namespace isolates::detail::encoding
