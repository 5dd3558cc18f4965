#pragma once

// Classes with a Boost `serialize` function. Each `ar & field` is one field of a record.

#include <isolates/serialization/wire/detail/archives.hpp>
#include <isolates/serialization/wire/detail/format.hpp>

#include <boost/serialization/serialization.hpp>
#include <boost/serialization/version.hpp>
#include <boost/system/system_error.hpp>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <span>

namespace isolates::detail::encoding {

template <class T>
struct class_format {
    /// Only instantiating `serialize` would tell, so the archives check each field.
    using parts = leaf;

    static void write(output& out, T const& object) {
        if constexpr (own_version() != 0)
            out.put_head(kind::versioned, own_version());

        std::size_t const first_field = out.open_record();
        output_archive archive(out);
        serialize(archive, const_cast<T&>(object), own_version(), wire::error::not_serializable);
        out.close_record(first_field, archive.written());
    }

    static void read(input& in, T& object) {
        record_head const found = in.open_record(own_version());
        auto const version = std::min<std::uint64_t>(found.version, own_version());

        input_archive archive(in, std::as_bytes(std::span(std::addressof(object), 1)), found.count);
        serialize(archive, object, static_cast<unsigned>(version), wire::error::malformed);
        in.close_record(archive.unread());
    }

private:
    static constexpr unsigned own_version() { return boost::serialization::version<T>::value; }

    template <class Archive>
    static void serialize(Archive& archive, T& object, unsigned version, wire::error if_thrown) {
        try {
            boost::serialization::serialize_adl(archive, object, version);
        } catch (boost::system::system_error const&) {
            throw;
        } catch (std::bad_alloc const&) {
            fail(wire::error::too_large);
        } catch (std::exception const& thrown) {
            throw boost::system::system_error(if_thrown, thrown.what());
        }
    }
};

}  // namespace isolates::detail::encoding
