// Certificates that a test makes for itself, when their times, purposes or keys are its subject.
#pragma once

#include <isolates/transport/node/node_options.hpp>

#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

namespace harness {

struct certificate_terms {
    std::chrono::seconds from = -std::chrono::hours(2);  ///< Counted from now.
    std::chrono::seconds until = std::chrono::hours(1);
    char const* purposes = "serverAuth,clientAuth";
    std::string key_type = "P-256";  ///< Or "P-384", "ED25519", or "RSA-PSS" for SHA-384 only.
};

/// It has a folder of its own, for its certificate and for those that it issues.
class test_authority {
public:
    /// A root, or else an intermediate under `parent`.
    explicit test_authority(test_authority const* parent = nullptr)
        : certificate_(sign(folder_.filename(), key_.get(), {}, parent)) {
        std::filesystem::create_directories(folder_);
        write(file(), certificate_.get());
    }

    test_authority(test_authority const&) = delete;
    test_authority& operator=(test_authority const&) = delete;
    ~test_authority() { std::filesystem::remove_all(folder_); }

    std::string file() const { return folder_ / "authority.crt"; }

    /// For `name` and for 127.0.0.1, with a new key. It replaces the files of an earlier one.
    isolates::certificates issue(std::string const& name,
                                 certificate_terms const& terms = {}) const {
        isolates::certificates files{folder_ / (name + ".crt"), folder_ / (name + ".key"), file()};
        key_ptr const key = make_key(terms.key_type);
        write(files.certificate, sign(name, key.get(), terms, this, false).get());
        replace(files.private_key, [&](BIO* out) {
            PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
        });
        return files;
    }

private:
    using key_ptr = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
    using certificate_ptr = std::unique_ptr<X509, decltype(&X509_free)>;

    static key_ptr make_key(std::string const& type) {
        bool const is_curve = type.starts_with("P-");
        EVP_PKEY_CTX* const maker =
            EVP_PKEY_CTX_new_from_name(nullptr, is_curve ? "EC" : type.c_str(), nullptr);
        EVP_PKEY_keygen_init(maker);
        if (is_curve) {
            EVP_PKEY_CTX_set_group_name(maker, type.c_str());
        } else if (type == "RSA-PSS") {
            EVP_PKEY_CTX_set_rsa_pss_keygen_md(maker, EVP_sha384());
            EVP_PKEY_CTX_set_rsa_pss_keygen_mgf1_md(maker, EVP_sha384());
        }
        EVP_PKEY* made = nullptr;
        EVP_PKEY_generate(maker, &made);
        EVP_PKEY_CTX_free(maker);
        return {made, &EVP_PKEY_free};
    }

    static certificate_ptr sign(std::string const& name, EVP_PKEY* key,
                                certificate_terms const& terms, test_authority const* issuer,
                                bool is_authority = true) {
        certificate_ptr made(X509_new(), &X509_free);
        auto const extend = [&made](int kind, std::string const& value) {
            X509_EXTENSION* const added =
                X509V3_EXT_nconf_nid(nullptr, nullptr, kind, value.c_str());
            X509_add_ext(made.get(), added, -1);
            X509_EXTENSION_free(added);
        };
        X509_set_version(made.get(), X509_VERSION_3);
        ASN1_INTEGER_set(X509_get_serialNumber(made.get()), next_number());
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made.get()), "CN", MBSTRING_ASC,
                                   reinterpret_cast<unsigned char const*>(name.c_str()), -1, -1, 0);
        X509_set_issuer_name(
            made.get(),
            X509_get_subject_name(issuer != nullptr ? issuer->certificate_.get() : made.get()));
        X509_gmtime_adj(X509_getm_notBefore(made.get()), terms.from.count());
        X509_gmtime_adj(X509_getm_notAfter(made.get()), terms.until.count());
        X509_set_pubkey(made.get(), key);
        if (is_authority) {
            extend(NID_basic_constraints, "critical,CA:TRUE");
        } else {
            extend(NID_subject_alt_name, "IP:127.0.0.1,DNS:" + name);
            extend(NID_ext_key_usage, terms.purposes);
        }
        X509_sign(made.get(), issuer != nullptr ? issuer->key_.get() : key, EVP_sha256());
        return made;
    }

    template <class Fill>
    static void replace(std::string const& path, Fill fill) {
        BIO* const out = BIO_new_file((path + ".new").c_str(), "w");
        fill(out);
        BIO_free(out);
        std::filesystem::rename(path + ".new", path);
    }

    static void write(std::string const& path, X509* certificate) {
        replace(path, [&](BIO* out) { PEM_write_bio_X509(out, certificate); });
    }

    static long next_number() {
        static std::atomic<long> last = 0;
        return ++last;
    }

    std::filesystem::path const folder_ =
        std::filesystem::temp_directory_path() /
        ("isolates-authority-" + std::to_string(::getpid()) + '-' + std::to_string(next_number()));
    key_ptr const key_ = make_key("P-256");
    certificate_ptr const certificate_;
};

}  // namespace harness
