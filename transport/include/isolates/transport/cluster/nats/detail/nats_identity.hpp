// What a NATS user proves itself with, from a `.creds` file or the file of an NKey's seed.
//
// libnats can read these too, but not with the line ends of Windows, and it tells a broken one from
// a server that is down only in words.
#pragma once

#include <cstddef>
#include <fstream>
#include <string>

namespace isolates::detail {

struct nats_identity {
    /// Each part that the file lacks is empty. The words around them don't count.
    static nats_identity read(std::string const& path) {
        constexpr std::size_t seed_length = 58;
        nats_identity found;
        std::ifstream file(path);
        for (std::string word; file >> word;) {
            if (found.jwt.empty() && word.starts_with("eyJ")) {  // `{"` in Base64.
                found.jwt = word;
            } else if (found.seed.empty() && word.starts_with("SU") && word.size() == seed_length) {
                found.seed = word;
            }
        }
        return found;
    }

    std::string jwt{};
    std::string seed{};
};

}  // namespace isolates::detail
