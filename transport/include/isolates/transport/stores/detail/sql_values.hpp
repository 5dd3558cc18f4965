// The parameters and results of SQL statements, for either engine.
#pragma once

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// A null, an integer, or bytes that it does not own.
struct sql_value {
    enum class kind { null, integer, bytes };

    sql_value() = default;
    sql_value(std::int64_t value) : is(kind::integer), number(value) {}
    sql_value(std::string_view value) : is(kind::bytes), bytes(value) {}
    sql_value(std::string const& value) : sql_value(std::string_view(value)) {}

    bool is_null() const noexcept { return is == kind::null; }
    std::string text() const { return std::string(bytes); }

    kind is = kind::null;
    std::int64_t number = 0;
    std::string_view bytes;
};

using sql_row = std::span<sql_value const>;

/// Takes a row of a result, which is valid only during the call.
using row_handler = std::function<void(sql_row)>;

/// Rows of one width.
class sql_rows {
public:
    void add(std::initializer_list<sql_value> row) {
        width_ = row.size();
        values_.insert(values_.end(), row);
    }

    /// Adds a row with one more column, which holds the checksum of these.
    void add_with_checksum(std::initializer_list<sql_value> row);

    void clear() noexcept { values_.clear(); }

    bool empty() const noexcept { return values_.empty(); }
    std::size_t width() const noexcept { return width_; }
    std::size_t size() const noexcept { return values_.size() / width_; }
    sql_row operator[](std::size_t row) const { return {&values_[row * width_], width_}; }

private:
    std::vector<sql_value> values_;
    std::size_t width_ = 1;
};

/// The CRC-32 that docs/stores.md specifies. It is stored, so it must never change.
inline std::int64_t checksum_of(std::initializer_list<sql_value> values) {
    boost::crc_32_type crc;
    auto const add_number = [&](std::int64_t number) {
        boost::endian::native_to_big_inplace(number);
        crc.process_bytes(&number, sizeof number);
    };

    for (sql_value const& each : values) {
        if (each.is == sql_value::kind::bytes) {
            add_number(static_cast<std::int64_t>(each.bytes.size()));
            crc.process_bytes(each.bytes.data(), each.bytes.size());
        } else {
            add_number(each.is_null() ? -1 : each.number);
        }
    }
    return crc.checksum();
}

inline void sql_rows::add_with_checksum(std::initializer_list<sql_value> row) {
    add(row);
    values_.emplace_back(checksum_of(row));
    ++width_;
}

}  // namespace isolates::detail
