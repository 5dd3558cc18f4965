// Linking isolates::serialization must be enough to make a deep copy.

#include <isolates/serialization/deep_copy.hpp>

class secret {
public:
    explicit secret(int number = 0) : number_(number) {}

    int number() const { return number_; }

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & number_;
    }

private:
    int number_;
};

int main() {
    return isolates::deep_copy(secret(7)).number() == 7 ? 0 : 1;
}
