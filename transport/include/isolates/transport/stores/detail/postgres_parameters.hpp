#pragma once

#include <isolates/transport/stores/detail/sql_values.hpp>

#include <boost/endian/conversion.hpp>

#include <libpq-fe.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

// From PostgreSQL's catalog pg_type. These numbers never change.
inline constexpr Oid bytea_oid = 17;
inline constexpr Oid bigint_oid = 20;
inline constexpr Oid bytea_array_oid = 1001;
inline constexpr Oid bigint_array_oid = 1016;

/// The parameters of a statement, in PostgreSQL's binary format.
class postgres_parameters {
public:
    postgres_parameters() = default;

    /// One parameter for each value, of which none is null.
    explicit postgres_parameters(sql_row row) {
        for (sql_value const& each : row) {
            bool const is_integer = each.is == sql_value::kind::integer;
            types_.push_back(is_integer ? bigint_oid : bytea_oid);
            append_value(values_.emplace_back(), each);
        }
    }

    /// Adds an array for each column of `rows`, which is not empty, and in which only bytes may be
    /// null. Returns the SQL that makes rows of them again.
    std::string add_table(sql_rows const& rows) {
        std::string sql = "unnest(";
        for (std::size_t column = 0; column < rows.width(); ++column) {
            add_array(rows, column);
            sql += (column == 0 ? "$" : ", $") + std::to_string(values_.size());
        }
        return sql + ')';
    }

    std::vector<Oid> const& types() const noexcept { return types_; }
    std::vector<std::string> const& values() const noexcept { return values_; }

private:
    template <class Integer>
    static void append(std::string& out, Integer number) {
        boost::endian::native_to_big_inplace(number);
        out.append(reinterpret_cast<char const*>(&number), sizeof number);
    }

    static void append_value(std::string& out, sql_value const& value) {
        if (value.is == sql_value::kind::integer) {
            append(out, value.number);
        } else {
            out += value.bytes;
        }
    }

    static std::int32_t size_of(sql_value const& value) noexcept {
        if (value.is_null()) {
            return -1;
        }
        return value.is == sql_value::kind::integer ? 8
                                                    : static_cast<std::int32_t>(value.bytes.size());
    }

    void add_array(sql_rows const& rows, std::size_t column) {
        bool const is_integer = rows[0][column].is == sql_value::kind::integer;
        types_.push_back(is_integer ? bigint_array_oid : bytea_array_oid);

        std::string& out = values_.emplace_back();
        append<std::int32_t>(out, 1);  // Dimensions.
        append<std::int32_t>(out, 1);  // It may have nulls.
        append(out, is_integer ? bigint_oid : bytea_oid);
        append(out, static_cast<std::int32_t>(rows.size()));
        append<std::int32_t>(out, 1);  // The first index.

        for (std::size_t row = 0; row < rows.size(); ++row) {
            append(out, size_of(rows[row][column]));
            append_value(out, rows[row][column]);
        }
    }

    std::vector<Oid> types_;
    std::vector<std::string> values_;
};

}  // namespace isolates::detail
