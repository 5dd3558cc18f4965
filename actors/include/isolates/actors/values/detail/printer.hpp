#pragma once

#include <isolates/actors/values/detail/graph.hpp>

#include <bit>
#include <charconv>
#include <string>
#include <unordered_map>
#include <vector>

namespace isolates::detail::values {

/// Writes a part as text, without recursion, and each container in it only once.
class printer {
public:
    static std::string text_of(located root) {
        printer state(*root.home);
        state.find_shared(root.part);
        state.begin(root.part);
        while (!state.open_.empty())
            state.step();
        return std::move(state.out_);
    }

private:
    struct mention {
        bool shared = false;
        std::size_t label = 0;
    };

    struct open_container {
        slot part;
        std::size_t next = 0;
    };

    explicit printer(graph const& home) : home_(home) {}

    void find_shared(slot root) {
        for (std::vector<slot> pending{root}; !pending.empty();) {
            slot const part = pending.back();
            pending.pop_back();
            if (!part.is_container())
                continue;

            auto const [known, is_new] = mentions_.try_emplace(part.bits);
            known->second.shared = !is_new;
            if (is_new) {
                for (slot const item : home_.cells(part))
                    pending.push_back(item);
            }
        }
    }

    void step() {
        slot const part = open_.back().part;
        std::size_t const position = open_.back().next++;
        bool const is_map = part.kind == value_kind::map;

        if (position == home_.cells(part).size()) {
            out_ += is_map ? '}' : ']';
            open_.pop_back();
            return;
        }
        if (position > 0)
            out_ += is_map && position % 2 == 1 ? ": " : ", ";
        begin(home_.cells(part)[position]);
    }

    void begin(slot part) {
        switch (part.kind) {
        case value_kind::null:
            out_ += "null";
            break;
        case value_kind::boolean:
            out_ += part.bits != 0 ? "true" : "false";
            break;
        case value_kind::integer:
            out_ += std::to_string(static_cast<std::int64_t>(part.bits));
            break;
        case value_kind::real:
            write_real(std::bit_cast<double>(part.bits));
            break;
        case value_kind::string:
            write_string(home_.text(part));
            break;
        case value_kind::bytes:
            write_bytes(home_.text(part));
            break;
        case value_kind::list:
        case value_kind::map:
            open(part);
            break;
        case value_kind::port:
            out_ += "<port>";
            break;
        case value_kind::capability:
            out_ += "<capability>";
            break;
        }
    }

    void open(slot part) {
        mention& known = mentions_[part.bits];
        if (known.label != 0) {
            out_.append("*").append(std::to_string(known.label));
            return;
        }
        if (known.shared) {
            known.label = ++labels_;
            out_.append("&").append(std::to_string(known.label)).append(" ");
        }
        out_ += part.kind == value_kind::map ? '{' : '[';
        open_.push_back({part});
    }

    void write_real(double number) {
        char digits[32];
        std::string_view const text(digits, std::to_chars(digits, std::end(digits), number).ptr);
        out_ += text;
        if (text.find_first_not_of("-0123456789") == std::string_view::npos)
            out_ += ".0";
    }

    void write_string(std::string_view text) {
        out_ += '"';
        for (char const c : text) {
            if (static_cast<unsigned char>(c) < ' ') {
                out_ += "\\u00";
                write_hex(c);
                continue;
            }
            if (c == '"' || c == '\\')
                out_ += '\\';
            out_ += c;
        }
        out_ += '"';
    }

    void write_bytes(std::string_view bytes) {
        out_ += "<bytes";
        for (char const c : bytes) {
            out_ += ' ';
            write_hex(c);
        }
        out_ += '>';
    }

    void write_hex(char c) {
        constexpr std::string_view digits = "0123456789abcdef";
        out_ += digits[static_cast<unsigned char>(c) / 16U];
        out_ += digits[static_cast<unsigned char>(c) % 16U];
    }

    graph const& home_;
    std::string out_;
    std::vector<open_container> open_;
    std::unordered_map<std::uint64_t, mention> mentions_;
    std::size_t labels_ = 0;
};

}  // namespace isolates::detail::values
