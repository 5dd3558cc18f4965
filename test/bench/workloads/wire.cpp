// isolates-bench-wire WORKLOAD 1 [SCALE]
//
// Times the wire format and Boost's binary archive on the same messages. A workload is named
// FORMAT_DIRECTION_MESSAGE, as in wire_encode_tiny or boost_decode_records. An operation is one
// message, and the output is that of bench.hpp.
//
// Both formats encode into memory that they reuse, and decode into a new object. Boost writes no
// header, no class information and no locale, and copies arrays of numbers as a whole. For
// the tiny message, the format "kept" is Boost with one archive, made before the clock starts.
#include "../bench.hpp"

#include <isolates/serialization/wire.hpp>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>

#include <cstdint>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

namespace {

namespace wire = isolates::wire;
using bench::i64;

struct record {
    static constexpr std::string_view wire_name = "bench.record";

    std::int64_t id = 0;
    double score = 0;
    std::string name;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & id & score & name;
    }
};

template <class Item>
struct batch {
    static constexpr std::string_view wire_name = "bench.batch";

    std::vector<Item> items;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & items;
    }
};

}  // namespace

BOOST_CLASS_IMPLEMENTATION(record, object_serializable)
BOOST_CLASS_IMPLEMENTATION(batch<record>, object_serializable)
BOOST_CLASS_IMPLEMENTATION(batch<double>, object_serializable)
BOOST_CLASS_IMPLEMENTATION(batch<unsigned char>, object_serializable)

namespace {

/// Keeps the compiler from leaving out work whose result is not looked at.
template <class T>
void touch(T& object) {
    asm volatile("" : : "r"(&object) : "memory");
}

i64 checksum(double number) {
    return static_cast<i64>(number);
}

i64 checksum(record const& each) {
    return each.id + checksum(each.score) + static_cast<i64>(each.name.size());
}

template <class Item>
i64 checksum(batch<Item> const& all) {
    return static_cast<i64>(all.items.size()) + checksum(all.items.back());
}

template <class Message>
i64 inspect(Message const& decoded) {
    touch(decoded);
    return checksum(decoded);
}

class wire_format {
public:
    template <class Message>
    void encode(Message const& message) {
        bytes_.clear();
        wire::encode(message, bytes_);
    }

    template <class Message>
    i64 decode() {
        auto const decoded = wire::decode<Message>(bytes_.bytes());
        return inspect(decoded.value());
    }

private:
    wire::buffer bytes_;
};

/// A stream buffer that neither grows nor copies.
class fixed_memory : public std::streambuf {
public:
    void start_writing() { setp(bytes_.data(), bytes_.data() + bytes_.size()); }
    void start_reading() { setg(pbase(), pbase(), pptr()); }

private:
    std::vector<char> bytes_ = std::vector<char>(std::size_t{16} << 20);
};

constexpr unsigned lean = boost::archive::no_header | boost::archive::no_codecvt;

/// An archive for each message, so that each can be decoded by itself.
class boost_format {
public:
    template <class Message>
    void encode(Message const& message) {
        memory_.start_writing();
        boost::archive::binary_oarchive(memory_, lean) << message;
    }

    template <class Message>
    i64 decode() {
        memory_.start_reading();
        Message message;
        boost::archive::binary_iarchive(memory_, lean) >> message;
        return inspect(message);
    }

private:
    fixed_memory memory_;
};

/// One archive for all messages, which works only while they have no class information.
class kept_boost_format {
public:
    template <class Message>
    void encode(Message const& message) {
        memory_.start_writing();
        out_ << message;
    }

    template <class Message>
    i64 decode() {
        memory_.start_reading();
        Message message;
        in_ >> message;
        return inspect(message);
    }

private:
    fixed_memory memory_;
    boost::archive::binary_oarchive out_{memory_, lean};
    boost::archive::binary_iarchive in_{memory_, lean};
};

template <class Format, class Message>
void measure(bool decoding, Message message) {
    Format format;
    format.encode(message);
    i64 sum = 0;

    bench::expect(bench::n, (decoding ? bench::n : 1) * checksum(message));
    bench::start();

    for (i64 done = 0; done < bench::n; ++done) {
        if (decoding) {
            sum += format.template decode<Message>();
        } else {
            touch(message);
            format.encode(message);
        }
        touch(format);
    }
    bench::done(decoding ? sum : format.template decode<Message>());
}

template <class Message>
void measure(std::string_view name, double count, Message const& message) {
    bench::set_size(count);

    for (bool const decoding : {false, true}) {
        std::string const rest = (decoding ? "_decode_" : "_encode_") + std::string(name);

        if (bench::workload == "wire" + rest)
            measure<wire_format>(decoding, message);
        if (bench::workload == "boost" + rest)
            measure<boost_format>(decoding, message);
        if (bench::workload == "kept" + rest && name == "tiny")
            measure<kept_boost_format>(decoding, message);
    }
}

/// Every other name is too long for a string to hold without allocating.
record make_record(i64 id) {
    std::string const number = std::to_string(id);
    return {id, static_cast<double>(id) / 3,
            id % 2 == 0 ? "user " + number : "a user with the number " + number};
}

template <class Make>
auto make_batch(i64 count, Make make) {
    batch<decltype(make(0))> made;
    for (i64 index = 0; index < count; ++index)
        made.items.push_back(make(index));
    return made;
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);

    measure("tiny", 2e6, make_record(1000));
    measure("records", 500, make_batch(10'000, make_record));
    measure("numbers", 2000, make_batch(125'000, [](i64 i) { return static_cast<double>(i) / 3; }));
    measure("bytes", 2000,
            make_batch(1'000'000, [](i64 i) { return static_cast<unsigned char>(i); }));

    bench::fail(2, "unknown workload: " + bench::workload);
}
