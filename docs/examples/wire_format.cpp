// The code of docs/wire-format.md.

#include <isolates/serialization/wire.hpp>

#include <boost/asio/ip/address.hpp>
#include <boost/serialization/version.hpp>

#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
namespace wire = isolates::wire;

struct line {
    std::string article;
    int count = 1;
};

struct order {
    static constexpr std::string_view wire_name = "shop.order";

    long id = 0;
    std::vector<line> lines;
};

void store_and_open() {
    std::vector<std::byte> bytes = wire::encode(order{300, {{"tea", 2}}});

    boost::system::result<order> opened = wire::decode_strict<order>(bytes);
    std::cout << opened.value().lines[0].article << '\n';  // tea

    bytes.pop_back();
    opened = wire::decode_strict<order>(bytes);
    std::cout << opened.error().message() << '\n';  // the message is cut short
}

class customer {
public:
    static constexpr std::string_view wire_name = "shop.customer";

private:
    friend boost::serialization::access;

    template <class Archive>
    void serialize(Archive& archive, unsigned version) {
        archive & name_;
        if (version >= 1)
            archive & country_;
    }

    std::string name_;
    std::string country_ = "NO";
};

BOOST_CLASS_VERSION(customer, 1)

class temperature {
public:
    explicit temperature(double kelvin = 0) : kelvin_(kelvin) {}

    double kelvin() const { return kelvin_; }

private:
    double kelvin_;
};

template <>
struct wire::codec<temperature> {
    static constexpr std::string_view name = "shop.temperature";

    static void write(writer& to, temperature const& value) { to.write(value.kelvin()); }

    static void read(reader& from, temperature& value) {
        double kelvin = 0;
        from.read(kelvin);
        value = temperature(kelvin);
    }
};

template <>
struct wire::codec<asio::ip::address> {
    static constexpr std::string_view name = "shop.address";
};

template <iso::wire_message Message>
void print_bytes(Message const& message) {
    std::cout << wire::name_of<Message> << ':';
    for (std::byte const each : wire::encode(message)) {
        constexpr std::string_view digits = "0123456789abcdef";
        auto const number = static_cast<unsigned>(each);
        std::cout << ' ' << digits[number / 16] << digits[number % 16];
    }
    std::cout << '\n';
}

int main() {
    store_and_open();
    print_bytes(order{300, {{"tea", 2}}});
    print_bytes(customer());

    std::cout << wire::decode<temperature>(wire::encode(temperature(280))).value().kelvin() << '\n';

    asio::ip::address const address = asio::ip::address_v4::loopback();
    std::cout << wire::decode<asio::ip::address>(wire::encode(address)).value() << '\n';
}
