// A set of context values is a list of entries, newest first, with one entry for each key.
//
// Setting a key puts an entry in front of the current list, and shares the rest. The entry that it
// replaces is left out, by copying those ahead of it. Otherwise two actors that each set a key for
// the other would build a list without end.
#pragma once

#include <isolates/actors/context/detail/context_codec.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <atomic>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace isolates::detail {

/// What a `context_key` is, whatever its type.
struct context_key_base {
    /// A key with a name is known by that name, and any other by its address.
    bool is_same_as(context_key_base const& other) const noexcept {
        return this == &other || (!name.empty() && name == other.name);
    }

    std::string_view name;
    context_codec const* codec = nullptr;  ///< Null without a name.
};

class context_entry : public context_base, public recycled {
public:
    context_entry(context_entry const&) = delete;
    context_entry& operator=(context_entry const&) = delete;

    static context_entry* current() noexcept {
        return static_cast<context_entry*>(current_context);
    }

    /// The entry for `wanted` in the list that begins with `first`, or null.
    static context_entry* find(context_entry* first, context_key_base const& wanted) noexcept {
        while (first != nullptr && !first->key().is_same_as(wanted)) {
            first = first->rest();
        }
        return first;
    }

    /// The list that begins with `first`, less its entry for `removed`.
    static ref<context_entry> without(context_entry* first, context_key_base const& removed) {
        if (find(first, removed) == nullptr) {
            return first;
        }
        if (first->key().is_same_as(removed)) {
            return first->rest_;
        }
        return first->copy(without(first->rest(), removed));
    }

    context_key_base const& key() const noexcept { return *key_; }
    context_entry* rest() const noexcept { return rest_.get(); }

    /// The value, if it is of the type that `reader` has.
    virtual void const* value_for(context_key_base const& reader) noexcept = 0;

    /// @pre Its key has a name.
    virtual void append_encoded(std::string& out) const = 0;

protected:
    context_entry(context_key_base const& key, ref<context_entry> rest) noexcept
        : key_(&key), rest_(std::move(rest)) {}

    virtual ~context_entry() = default;

    virtual ref<context_entry> copy(ref<context_entry> rest) const = 0;

private:
    void on_unreferenced() noexcept final { delete this; }

    context_key_base const* key_;
    ref<context_entry> rest_;
};

/// A value that was set in this process.
template <class T>
class local_context_entry final : public context_entry {
public:
    local_context_entry(context_key_base const& of, T value, ref<context_entry> others)
        : context_entry(of, std::move(others)), value_(std::move(value)) {}

    void const* value_for(context_key_base const& reader) noexcept override {
        return &reader == &key() || *reader.codec->type == typeid(T) ? &value_ : nullptr;
    }

    void append_encoded(std::string& out) const override {
        BOOST_ASSERT(key().codec != nullptr);
        key().codec->encode(&value_, out);
    }

private:
    ref<context_entry> copy(ref<context_entry> others) const override {
        return adopt(new local_context_entry(key(), value_, std::move(others)));
    }

    T const value_;
};

}  // namespace isolates::detail
