#pragma once

#include <boost/config.hpp>
#include <boost/version.hpp>

#if BOOST_VERSION < 108100
#error "isolates: Boost 1.81 or newer is needed; on Debian 12, install libboost1.81-dev"
#endif

/// Marks state that must exist once in a program, even across shared libraries that are built with
/// hidden visibility.
#if defined(__GNUC__) && !defined(_WIN32)
#define ISOLATES_VISIBLE __attribute__((visibility("default")))
#else
#define ISOLATES_VISIBLE
#endif

/// Keeps a less travelled path out of its hot caller.
#define ISOLATES_OUT_OF_LINE BOOST_NOINLINE inline

/// The same for set-up, shutdown and failures, which are also not worth the optimizer's time.
#if defined(__GNUC__)
#define ISOLATES_COLD __attribute__((cold, noinline)) inline
#else
#define ISOLATES_COLD ISOLATES_OUT_OF_LINE
#endif

/// Declares a function that has much code behind it, and its definition in an `.ipp` file. With
/// `ISOLATES_SEPARATE_COMPILATION`, only <isolates/src.hpp> includes that file.
#if defined(ISOLATES_SEPARATE_COMPILATION)
#define ISOLATES_COMPILED
#else
#define ISOLATES_COMPILED inline
#endif

#define ISOLATES_COMPILED_OUT_OF_LINE BOOST_NOINLINE ISOLATES_COMPILED

#if defined(__GNUC__)
#define ISOLATES_COMPILED_COLD __attribute__((cold)) ISOLATES_COMPILED
#else
#define ISOLATES_COMPILED_COLD ISOLATES_COMPILED
#endif

/// The way of every message. An optimizer that has used up its allowance for a large file would
/// otherwise make a call of each small step. The first is inlined into its callers; the second has
/// all its callees inlined, but for those that are marked above.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define ISOLATES_INLINE __attribute__((always_inline)) inline
#define ISOLATES_FLATTEN __attribute__((flatten))
#else
#define ISOLATES_INLINE inline
#define ISOLATES_FLATTEN
#endif

#define ISOLATES_HOT ISOLATES_FLATTEN inline
