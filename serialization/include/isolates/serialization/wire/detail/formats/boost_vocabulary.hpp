#pragma once

// `boost::optional` and `boost::array` are encoded as the standard's are. But Boost has `serialize`
// functions for them, which write a record. Those are used where their headers are included, as
// they were in 1.0.0, so a reader takes both forms.

#include <isolates/serialization/detail/has_serialize.hpp>
#include <isolates/serialization/wire/detail/formats/alternatives.hpp>
#include <isolates/serialization/wire/detail/formats/classes.hpp>
#include <isolates/serialization/wire/detail/formats/containers.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

namespace isolates::detail::encoding {

template <class T, class Standard>
struct boost_vocabulary_format {
    using parts = typename Standard::parts;

    static void write(output& out, T const& value) {
        std::conditional_t<sending::has_serialize<T>, class_format<T>, Standard>::write(out, value);
    }

    static void read(input& in, T& value) {
        if (kind const next = in.peek_kind(); next != kind::record && next != kind::versioned)
            Standard::read(in, value);
        else if constexpr (sending::has_serialize<T>)
            class_format<T>::read(in, value);
        else
            read_boost_record(in, value);
    }

private:
    static void read_boost_record(input& in, T& value) {
        if constexpr (sending::boost_array<T>) {
            encoding::read_whole_record(in, value.elems);
        } else {
            record_head const found = in.open_record(1);
            bool const has_value = found.count != 0 && in.expect_flag(kind::boolean);
            if (found.version != 1 || found.count != (has_value ? 2 : 1))
                fail(wire::error::malformed);

            value.reset();
            if (has_value) {
                value.emplace();
                encoding::read_value(in, *value);
            }
            in.close_record(0);
        }
    }
};

}  // namespace isolates::detail::encoding
