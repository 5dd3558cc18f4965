#pragma once

// Beast's HTTP fields, headers and messages, and the buffers of a dynamic body.

#include <isolates/serialization/detail/third_party.hpp>
#include <isolates/serialization/wire/detail/formats/conversions.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail::encoding {

/// Refuses text with a line break, which would become a further header when Beast sends it.
inline std::string one_line(std::string_view text, wire::error otherwise) {
    if (text.find_first_of("\r\n") != std::string_view::npos)
        fail(otherwise);
    return std::string(text);
}

template <sending::http_fields T>
struct conversion<T> {
    using lines = std::vector<std::pair<std::string, std::string>>;

    static lines to_wire(T const& fields) {
        lines all;
        for (auto const& field : fields)
            all.push_back(line(field.name_string(), field.value(), wire::error::not_serializable));
        return all;
    }

    static T from_wire(lines const& all) {
        T fields;
        for (auto const& each : all) {
            auto const [name, value] = line(each.first, each.second, wire::error::malformed);
            fields.insert(name, value);
        }
        return fields;
    }

private:
    static auto line(std::string_view name, std::string_view value, wire::error otherwise) {
        if (name.empty())
            fail(otherwise);
        return std::pair(one_line(name, otherwise), one_line(value, otherwise));
    }
};

template <sending::http_header T>
struct conversion<T> {
    using fields = typename T::fields_type;
    static constexpr bool is_request = T::is_request::value;

    /// A request's method, or a response's status.
    using subject = std::conditional_t<is_request, std::string, unsigned>;

    static std::tuple<subject, std::string, unsigned, fields> to_wire(T const& header) {
        constexpr wire::error refused = wire::error::not_serializable;
        fields const& all = header;

        if constexpr (is_request) {
            return {one_line(header.method_string(), refused), one_line(header.target(), refused),
                    header.version(), all};
        } else {
            return {header.result_int(), one_line(header.reason(), refused), header.version(), all};
        }
    }

    static T from_wire(subject const& what, std::string const& text, unsigned version,
                       fields&& all) {
        if (version == 0 || version > 99)
            fail(wire::error::out_of_range);

        T header(std::move(all));
        header.version(version);
        if constexpr (is_request) {
            header.method_string(one_line(what, wire::error::malformed));
            header.target(one_line(text, wire::error::malformed));
        } else {
            // A standard phrase is not stored, so that it follows a later change of the status.
            header.result(what);
            if (header.reason() != text)
                header.reason(one_line(text, wire::error::malformed));
        }
        return header;
    }
};

template <class T>
struct http_message_format {
    using parts = type_list<typename T::header_type, typename T::body_type::value_type>;

    static void write(output& out, T const& message) {
        encoding::write_record(out, message.base(), message.body());
    }

    static void read(input& in, T& message) {
        encoding::read_whole_record(in, message.base(), message.body());
    }
};

template <sending::beast_buffer T>
struct conversion<T> {
    static std::vector<std::byte> to_wire(T const& buffer) {
        std::vector<std::byte> bytes(buffer.size());
        for_each_block(buffer.data(), [&](auto block, std::size_t offset) {
            std::memcpy(bytes.data() + offset, block.data(), block.size());
        });
        return bytes;
    }

    static T from_wire(std::vector<std::byte> const& bytes) {
        T buffer;
        for_each_block(buffer.prepare(bytes.size()), [&](auto block, std::size_t offset) {
            std::memcpy(block.data(), bytes.data() + offset, block.size());
        });
        buffer.commit(bytes.size());
        return buffer;
    }

private:
    /// A flat buffer has one block, and a multi buffer a sequence of them.
    template <class Blocks, class Visit>
    static void for_each_block(Blocks const& blocks, Visit visit, std::size_t offset = 0) {
        if constexpr (requires { blocks.data(); }) {
            if (blocks.size() != 0)
                visit(blocks, offset);
        } else {
            for (auto const block : blocks)
                for_each_block(block, visit, std::exchange(offset, offset + block.size()));
        }
    }
};

}  // namespace isolates::detail::encoding
