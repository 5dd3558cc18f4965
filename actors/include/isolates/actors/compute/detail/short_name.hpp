#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace isolates::detail {

/// A copy of the start of a text. It is trivially destructible, because GCC 12 destroys braced
/// options twice inside `co_await`.
class short_name {
public:
    short_name() = default;

    template <class Text>
        requires std::is_convertible_v<Text const&, std::string_view>
    short_name(Text const& text) {
        std::string_view const whole = text;
        size_ = whole.copy(characters_, sizeof characters_);

        // No UTF-8 sequence is cut in two.
        while (size_ != 0 && size_ < whole.size() && (whole[size_] & 0xc0) == 0x80) {
            --size_;
        }
    }

    std::string_view view() const noexcept { return {characters_, size_}; }

private:
    char characters_[63]{};
    std::size_t size_ = 0;
};

}  // namespace isolates::detail
