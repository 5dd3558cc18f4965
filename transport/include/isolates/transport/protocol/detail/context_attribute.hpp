// Named context values on their way over a link.
//
// A value that arrives stays as bytes until a key of its name reads it. So no table of keys is
// needed, and a process passes on the values that it does not know.
#pragma once

#include <isolates/actors/context/detail/context_entry.hpp>
#include <isolates/actors/core/detail/text.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/transport/transport_error.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The name and the bytes of each value.
using encoded_context = std::vector<std::pair<std::string, std::string>>;

/// Every message that a request causes repeats its values, so they must stay small.
inline bool is_within_limits(encoded_context const& values) noexcept {
    constexpr std::size_t most_values = 64;
    constexpr std::size_t most_bytes = std::size_t{16} << 10U;

    std::size_t bytes = 0;
    for (auto const& [name, value] : values) {
        bytes += name.size() + value.size();
    }
    return values.size() <= most_values && bytes <= most_bytes;
}

class received_context_entry final : public context_entry {
public:
    received_context_entry(std::string name, std::string bytes, ref<context_entry> others)
        : context_entry(key_, std::move(others)),
          name_(std::move(name)),
          bytes_(std::move(bytes)) {}

    void const* value_for(context_key_base const& reader) noexcept override {
        try {
            return decode_once(*reader.codec);
        } catch (...) {
            if (current_cell != nullptr) {
                current_cell->runtime().reports.report(
                    diagnostic_kind::link, current_cell->id(), [&] {
                        return "the context value \"" + printable(name_) +
                               "\" from another process can't be read as its key's type: " +
                               describe_exception(std::current_exception());
                    });
            }
            return nullptr;
        }
    }

    void append_encoded(std::string& out) const override { out += bytes_; }

private:
    ref<context_entry> copy(ref<context_entry> others) const override {
        return adopt(new received_context_entry(name_, bytes_, std::move(others)));
    }

    /// It throws only the first time that it fails, since the handler of the report may log too.
    void const* decode_once(context_codec const& codec) {
        std::lock_guard const lock(mutex_);
        for (auto const& [type, value] : decoded_) {
            if (*type == *codec.type) {
                return value.get();
            }
        }
        auto& place = decoded_.emplace_back(codec.type, nullptr).second;
        place = codec.decode(bytes_);
        return place.get();
    }

    std::string const name_;
    std::string const bytes_;
    context_key_base const key_{name_};

    std::mutex mutex_;
    std::vector<std::pair<std::type_info const*, std::shared_ptr<void const>>> decoded_;
};

/// Those of `values` whose keys have a name.
inline encoded_context encode_context(context_base* values) {
    encoded_context encoded;
    for (auto* each = static_cast<context_entry*>(values); each != nullptr; each = each->rest()) {
        if (std::string_view const name = each->key().name; !name.empty()) {
            each->append_encoded(encoded.emplace_back(name, "").second);
        }
    }
    if (!is_within_limits(encoded)) {
        throw boost::system::system_error(wire::error::too_large);
    }
    return encoded;
}

inline context_ref decode_context(encoded_context encoded) {
    if (!is_within_limits(encoded)) {
        throw_transport_error(transport_error::protocol_violated);
    }
    ref<context_entry> values;
    for (auto& [name, bytes] : encoded) {
        if (name.empty() || context_entry::find(values.get(), {name}) != nullptr) {
            throw_transport_error(transport_error::protocol_violated);
        }
        values = adopt(new received_context_entry(std::move(name), std::move(bytes), values));
    }
    return values;
}

}  // namespace isolates::detail
