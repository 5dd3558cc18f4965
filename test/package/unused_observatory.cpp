// A program that includes the observatory and makes none must link without Boost.JSON, even when
// it is not optimized.
#include <isolates/observatory.hpp>

int main() {}
