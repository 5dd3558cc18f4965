#pragma once

// Recognizes a library's class by its name. That needs neither the library's header nor a forward
// declaration, which an inline namespace or a new template parameter would break.

#include <boost/current_function.hpp>

#include <initializer_list>
#include <string_view>

namespace isolates::detail::sending {

template <class T>
constexpr char const* signature_naming() {
    return BOOST_CURRENT_FUNCTION;
}

inline constexpr std::string_view sample_signature = signature_naming<void>();
inline constexpr std::size_t name_offset = sample_signature.find("void");

constexpr std::string_view name_in(std::string_view signature) {
    std::string_view name(signature.data() + name_offset,
                          signature.size() + 4 - sample_signature.size());
#if defined(_MSC_VER) && !defined(__clang__)
    name.remove_prefix(name.find(' ') + 1);  // "class " or "struct ".
#endif
    return name;
}

/// The qualified name of `T`, with its template arguments.
template <class T>
inline constexpr std::string_view type_name = sending::name_in(signature_naming<T>());

template <class T>
constexpr bool is_declared_in(std::string_view scope) {
    return type_name<T>.starts_with(scope);
}

/// Whether `full_name` is that of a class or a template in `names`, anywhere below `scope`.
constexpr bool is_among(std::string_view full_name, std::string_view scope,
                        std::initializer_list<std::string_view> names) {
    if (!full_name.starts_with(scope))
        return false;

    // Without a final '>', a '<' can only belong to an enclosing class.
    if (full_name.ends_with('>'))
        full_name = full_name.substr(0, full_name.find('<'));
    for (std::string_view const name : names) {
        if (full_name.substr(full_name.rfind(':') + 1) == name)
            return true;
    }
    return false;
}

}  // namespace isolates::detail::sending
