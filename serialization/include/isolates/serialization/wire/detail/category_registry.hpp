#pragma once

// Finds the category of an error code that has arrived. An unknown one gets a placeholder with its
// name and the messages seen so far. Codes point to their category, so a placeholder is never
// freed; the constants below bound the memory of all of them together.

#include <isolates/serialization/wire/error.hpp>

#include <boost/config.hpp>
#include <boost/system/error_code.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <system_error>

namespace isolates::detail::encoding {

class BOOST_SYMBOL_VISIBLE placeholder_category final : public boost::system::error_category {
public:
    explicit placeholder_category(std::string_view name) : name_(name) {}

    char const* name() const noexcept override { return name_.c_str(); }

    using error_category::message;

    std::string message(int value) const override {
        std::lock_guard const lock(mutex_);
        auto const found = messages_.find(value);
        return found != messages_.end() ? found->second : name_ + " error " + std::to_string(value);
    }

    /// The first message for a value stays.
    void learn(int value, std::string_view message) {
        std::lock_guard const lock(mutex_);
        if (messages_.size() < max_messages)
            messages_.try_emplace(value, message.substr(0, max_message_length));
    }

private:
    static constexpr std::size_t max_messages = 256;
    static constexpr std::size_t max_message_length = 256;

    std::string name_;
    mutable std::mutex mutex_;
    std::map<int, std::string> messages_;  // Guarded by mutex_.
};

class BOOST_SYMBOL_VISIBLE category_registry {
public:
    /// `sample` is any code of the category. Unlike a pointer, it can stand for either library's.
    static void add(std::string_view name, boost::system::error_code sample) {
        category_registry& self = instance();
        std::lock_guard const lock(self.mutex_);
        self.known_.insert_or_assign(std::string(name), sample);
    }

    static boost::system::error_code code_for(std::string_view name, int value,
                                              std::string_view message) {
        if (name == "system")
            return {value, boost::system::system_category()};
        if (name == "generic")
            return {value, boost::system::generic_category()};
        if (name == wire::error_category().name())
            return {value, wire::error_category()};
        if (name.find('\0') != std::string_view::npos)
            fail(wire::error::malformed);  // Cut short, it could pass for another category.
        return instance().find(name, value, message);
    }

private:
    static constexpr std::size_t max_placeholders = 64;
    static constexpr std::size_t max_name_length = 128;

    /// Never destroyed, since a code may be used until the very end of the program.
    static category_registry& instance() {
        static auto* const only = new category_registry;
        return *only;
    }

    static boost::system::error_code with_value(boost::system::error_code sample, int value) {
        bool const wraps_standard_code =
            std::string_view(sample.category().name()) == "std:unknown";
        if (wraps_standard_code)
            return std::error_code(value, std::error_code(sample).category());
        return {value, sample.category()};
    }

    BOOST_NOINLINE boost::system::error_code find(std::string_view name, int value,
                                                  std::string_view message) {
        std::lock_guard const lock(mutex_);

        if (auto const known = known_.find(name); known != known_.end())
            return with_value(known->second, value);

        auto found = placeholders_.find(name);
        if (found == placeholders_.end()) {
            if (placeholders_.size() == max_placeholders || name.size() > max_name_length)
                return {value, overflow_};
            found = placeholders_.try_emplace(std::string(name), name).first;
        }
        found->second.learn(value, message);
        return {value, found->second};
    }

    std::mutex mutex_;
    std::map<std::string, boost::system::error_code, std::less<>> known_;    // Guarded by mutex_.
    std::map<std::string, placeholder_category, std::less<>> placeholders_;  // Guarded by mutex_.
    placeholder_category overflow_{"isolates.unknown"};
};

}  // namespace isolates::detail::encoding
