#include <isolates/serialization/wire.hpp>

#include <string_view>
#include <vector>

namespace wire = isolates::wire;

template <class Field>
struct named {
    static constexpr std::string_view wire_name = "named";
    Field field;
};

struct unnamed {
    int number;
};

template <class Field>
struct with_serialize {
    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & field;
    }

    Field field;
};

struct needs_an_argument {
    static constexpr std::string_view wire_name = "needs_an_argument";

    explicit needs_an_argument(int);

    template <class Archive>
    void serialize(Archive&, unsigned) {}
};

void use(wire::writer& to, std::vector<std::byte> bytes) {
#if defined(CASE_no_name)
    // error: needs a stable name
    bytes = wire::encode(unnamed{});
#elif defined(CASE_pointer_field)
    // error: has a wire_name, but holds something that the wire format can't carry
    bytes = wire::encode(named<std::vector<int*>>{});
#elif defined(CASE_view_field)
    // error: has a wire_name, but holds something that the wire format can't carry
    static_cast<void>(wire::decode<named<std::string_view>>(bytes));
#elif defined(CASE_pointer_in_serialize)
    // error: a serialize function names a field that the wire format can't carry
    to.write(with_serialize<int*>{});
#elif defined(CASE_no_default_constructor)
    // error: give it a default constructor
    static_cast<void>(wire::decode<needs_an_argument>(bytes));
#elif defined(CASE_pointer_to_writer)
    // error: the wire format can't carry this type
    to.write(&bytes);
#else
    bytes = wire::encode(named<unnamed>{});
    to.write(with_serialize<int>{});
#endif
}
