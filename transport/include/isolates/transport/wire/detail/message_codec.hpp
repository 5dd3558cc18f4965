// Encodes and decodes letters whose type is known only where their port was named.
#pragma once

#include <isolates/actors/core/detail/letter.hpp>
#include <isolates/actors/ports/request.hpp>
#include <isolates/serialization/wire.hpp>

#include <array>
#include <cstddef>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace isolates::detail {

/// Whoever wants to know that a message from another process has been handled.
class creditor {
public:
    virtual void repay(std::size_t cost) noexcept = 0;

protected:
    ~creditor() = default;
};

/// Repays a message's cost when it is destroyed. `home` owns the creditor.
class receipt {
public:
    receipt() = default;

    receipt(isolate_cell& home, creditor& owed, std::size_t cost) noexcept
        : home_(&home), owed_(&owed), cost_(cost) {}

    receipt(receipt&&) noexcept = default;
    receipt& operator=(receipt&&) = delete;

    ~receipt() {
        if (home_) {
            owed_->repay(cost_);
        }
    }

private:
    cell_ref home_;
    creditor* owed_ = nullptr;
    std::size_t cost_ = 0;
};

template <class T>
class received_letter final : public letter_of<T> {
public:
    explicit received_letter(receipt owed) : letter_of<T>(std::in_place), owed_(std::move(owed)) {}

private:
    receipt owed_;
};

/// Both functions are null for a message that can't leave its process.
struct message_codec {
    std::type_info const* content;
    std::string_view name{};
    void (*write)(wire::writer&, letter&) = nullptr;
    letter_ptr (*read)(wire::reader&, receipt) = nullptr;
};

template <class T>
void write_letter(wire::writer& out, letter& mail) {
    out.write(content_of<T>(mail));
}

template <class T>
letter_ptr read_letter(wire::reader& in, receipt owed) {
    letter_ptr mail(new received_letter<T>(std::move(owed)));
    in.read(content_of<T>(*mail));
    return mail;
}

template <class T>
message_codec codec_of_content(std::string_view name = {}) noexcept {
    return {&typeid(T), name, &write_letter<T>, &read_letter<T>};
}

template <class M>
message_codec codec_of_message() noexcept {
    if constexpr (wire_message<M> && wire::encodable<arrival<M>>) {
        return codec_of_content<arrival<M>>(wire::name_of<M>);
    } else {
        return {&typeid(arrival<M>)};
    }
}

/// The codecs of a port's types, in their order. They last for as long as the program.
template <class... Ms>
std::span<message_codec const> codecs_of() noexcept {
    static std::array<message_codec, sizeof...(Ms)> const all{codec_of_message<Ms>()...};
    return all;
}

}  // namespace isolates::detail
