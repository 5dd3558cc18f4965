// A cluster's subjects. The names of nodes and ports are never part of one.
#pragma once

#include <isolates/transport/wire/detail/random_id.hpp>

#include <boost/algorithm/hex.hpp>

#include <iterator>
#include <string>
#include <string_view>

namespace isolates::detail {

class subjects {
public:
    explicit subjects(std::string_view cluster) : prefix_("isolates." + as_token(cluster) + '.') {}

    /// Every member subscribes to it.
    std::string everybody() const { return prefix_ + "all"; }

    /// One member subscribes to it, for as long as it stays.
    std::string inbox_of(random_id const& member) const {
        auto const* const bytes = reinterpret_cast<unsigned char const*>(member.data());
        std::string subject = prefix_;
        boost::algorithm::hex_lower(bytes, bytes + member.size(), std::back_inserter(subject));
        return subject;
    }

private:
    /// Dots, wildcards and white space mean something in a subject, so they are percent-encoded.
    static std::string as_token(std::string_view text) {
        std::string token;
        for (char const& each : text) {
            if ((each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z') ||
                (each >= '0' && each <= '9') || each == '-' || each == '_') {
                token += each;
            } else {
                token += '%';
                boost::algorithm::hex(&each, &each + 1, std::back_inserter(token));
            }
        }
        return token;
    }

    std::string prefix_;
};

}  // namespace isolates::detail
