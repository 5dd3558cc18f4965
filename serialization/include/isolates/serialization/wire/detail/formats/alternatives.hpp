#pragma once

// Types that hold one value or none, or one of several.

#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/wire/detail/format.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace isolates::detail::encoding {

template <class T>
void write_inner(output& out, T const& inner) {
    out.enter();
    encoding::write_value(out, inner);
    out.leave();
}

template <class T>
void read_inner(input& in, T& inner) {
    in.enter();
    encoding::read_value(in, inner);
    in.leave();
}

template <class T>
concept owning_pointer =
    sending::plain_unique_ptr<T> && sending::complete<typename T::element_type> &&
    !std::is_polymorphic_v<typename T::element_type>;

/// An `optional`, a `unique_ptr` or an `immutable`.
template <class T>
struct option_format {
    using content = std::remove_cvref_t<decltype(*std::declval<T&>())>;
    using parts = type_list<made<content>>;

    static void write(output& out, T const& holder) {
        out.put_head(kind::option, holder ? 1 : 0);
        if (holder) {
            charge(out);
            encoding::write_inner(out, *holder);
        }
    }

    static void read(input& in, T& holder) {
        if (!in.expect_flag(kind::option)) {
            holder = T();
            return;
        }
        charge(in);

        if constexpr (sending::optional_like<T>) {
            holder.emplace();
            encoding::read_inner(in, *holder);
        } else {
            auto fresh = std::make_unique<content>();
            encoding::read_inner(in, *fresh);

            if constexpr (is_instance_of<T, immutable>)
                holder = isolates::make_immutable<content>(std::move(*fresh));
            else
                holder = std::move(fresh);
        }
    }

private:
    static void charge(budget& account) {
        if constexpr (!sending::optional_like<T>)
            account.charge(1, sizeof(content));
    }
};

template <class T>
struct variant_format;

template <class... Alternatives>
struct variant_format<std::variant<Alternatives...>> {
    using variant = std::variant<Alternatives...>;
    using parts = type_list<made<Alternatives>...>;

    static void write(output& out, variant const& holder) {
        if (holder.valueless_by_exception())
            fail(wire::error::not_serializable);
        out.put_head(kind::choice, holder.index());
        std::visit([&](auto const& inner) { encoding::write_inner(out, inner); }, holder);
    }

    static void read(input& in, variant& holder) {
        read_one_of(in, holder, in.expect(kind::choice),
                    std::index_sequence_for<Alternatives...>());
    }

private:
    template <std::size_t... Index>
    static void read_one_of(input& in, variant& holder, std::uint64_t chosen,
                            std::index_sequence<Index...>) {
        if (chosen >= sizeof...(Index))
            fail(wire::error::out_of_range);
        ((chosen == Index ? encoding::read_inner(in, holder.template emplace<Index>()) : void()),
         ...);
    }
};

/// A `boost::system::result` or a `std::expected`, like a variant of its value and its error.
template <class T>
struct expected_format {
    using success = std::conditional_t<std::is_void_v<typename T::value_type>, std::monostate,
                                       typename T::value_type>;
    using failure = typename T::error_type;
    using parts = type_list<made<success>, made<failure>>;

    static void write(output& out, T const& holder) {
        out.put_head(kind::choice, holder.has_value() ? 0 : 1);
        if (!holder.has_value())
            encoding::write_inner(out, holder.error());
        else if constexpr (std::is_void_v<typename T::value_type>)
            encoding::write_inner(out, std::monostate());
        else
            encoding::write_inner(out, *holder);
    }

    static void read(input& in, T& holder) {
        std::variant<success, failure> found;
        encoding::read_value(in, found);

        if (found.index() == 1)
            holder = from_failure(std::get<1>(std::move(found)));
        else if constexpr (std::is_void_v<typename T::value_type>)
            holder = T();
        else if constexpr (requires { T::in_place_value; })
            holder = T(T::in_place_value, std::get<0>(std::move(found)));
        else
            holder = T(std::in_place, std::get<0>(std::move(found)));
    }

private:
    static T from_failure(failure&& why) {
        if constexpr (requires { T::in_place_error; })
            return T(T::in_place_error, std::move(why));
        else
            return T(typename T::unexpected_type(std::move(why)));
    }
};

}  // namespace isolates::detail::encoding
