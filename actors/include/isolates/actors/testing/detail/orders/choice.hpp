// Besides its order, a run is decided by choices: whether a read is short, whether a fault strikes
// after this step. Each has a harmless answer, zero.
#pragma once

#include <isolates/actors/testing/detail/orders/order.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace isolates::detail {

/// Equal for things that are alike, such as all heartbeats from one isolate to another. It may
/// differ between processes, so a search only ever asks whether two are equal.
using signature = std::uint64_t;

constexpr signature combine(signature first, std::uint64_t second) noexcept {
    return random_bits::mix(3 * first + second + 1);
}

constexpr signature hash_label(std::string_view text) noexcept {
    signature hash = 0;
    for (char const *next = text.data(), *const end = next + text.size(); next != end; ++next) {
        hash = (hash ^ static_cast<unsigned char>(*next)) * 0x100'0000'01b3;
    }
    return hash;
}

enum class choice_type {
    plain,
    fault,      ///< Whether a `fault_window` should strike now.
    parameter,  ///< Asked by a fault as it strikes: which machine, say. No answer is harmless.
};

struct choice {
    std::string_view label;
    signature topic;      ///< Of the label alone.
    signature kind;       ///< Of the label and the circumstances.
    std::size_t answers;  ///< At least two.
    choice_type type;
};

/// Answers the choices of one run.
class chooser {
public:
    /// Returns less than `asked.answers`.
    virtual std::size_t answer(choice const& asked) = 0;

protected:
    chooser() = default;
    ~chooser() = default;
};

}  // namespace isolates::detail
