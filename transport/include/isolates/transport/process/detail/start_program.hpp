// Starts a child's program, and says what that inherits. The calls need glibc 2.34.
#pragma once

#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/process/process_options.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <boost/asio/error.hpp>

#include <fcntl.h>
#include <spawn.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// What a child gets besides the standard streams.
struct child_descriptors {
    descriptor socket;
    descriptor journal;  ///< Empty, or else numbered above `child_journal`.
};

/// Returns the first failure, or zero.
inline int set_files(posix_spawn_file_actions_t& files, child_descriptors const& passed,
                     std::string const& directory) noexcept {
    int failure = posix_spawn_file_actions_adddup2(&files, passed.socket.get(), child_socket);
    if (failure == 0 && passed.journal) {
        failure = posix_spawn_file_actions_adddup2(&files, passed.journal.get(), child_journal);
    }
    if (failure == 0 && !directory.empty()) {
        failure = posix_spawn_file_actions_addchdir_np(&files, directory.c_str());
    }
    int const last = passed.journal ? child_journal : child_socket;
    return failure != 0 ? failure : posix_spawn_file_actions_addclosefrom_np(&files, last + 1);
}

/// A signal that is ignored here, as by `nohup`, is ignored in the child too. But a program ignores
/// `SIGCHLD` and `SIGPIPE` for its own sake, and most others misbehave without them.
inline void set_signals(posix_spawnattr_t& attributes, bool leads_group) noexcept {
    sigset_t chosen;
    sigemptyset(&chosen);
    posix_spawnattr_setsigmask(&attributes, &chosen);
    sigaddset(&chosen, SIGCHLD);
    sigaddset(&chosen, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &chosen);

    int const flags =
        POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (leads_group ? POSIX_SPAWN_SETPGROUP : 0);
    posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
}

/// Each is "NAME=VALUE".
inline std::vector<std::string> environment_for(process_options const& options) {
    std::vector<std::string> made{std::string(child_variable) + '=' + options.entry};
    for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
        std::string_view const variable = *each;
        if (!options.environment.contains(std::string(variable.substr(0, variable.find('='))))) {
            made.emplace_back(variable);
        }
    }
    for (auto const& [name, value] : options.environment) {
        if (value) {
            made.push_back(name + '=' + *value);
        }
    }
    return made;
}

/// A relative path is the parent's, although the child changes its directory first.
inline std::string path_of_program(process_options const& options) {
    std::string const& program = options.program;
    if (program.empty()) {
        return "/proc/self/exe";
    }
    if (options.working_directory.empty() || program.starts_with('/') ||
        program.find('/') == std::string::npos) {
        return program;
    }
    std::error_code failure;
    std::string path = std::filesystem::absolute(program, failure);
    if (failure) {
        throw boost::system::system_error(failure.value(), boost::system::system_category(),
                                          program);
    }
    return path;
}

/// Throws `system_error`.
inline pid_t start_program(process_options const& options, child_descriptors const& passed,
                           bool leads_group) {
    if ((options.program + options.entry + options.working_directory).find('\0') !=
        std::string::npos) {
        throw boost::system::system_error(boost::asio::error::invalid_argument);
    }
    std::string shown = options.program.empty() ? program_invocation_name : options.program;
    std::string argument = child_argument;
    char* const arguments[] = {shown.data(), argument.data(), nullptr};

    std::vector<std::string> variables = environment_for(options);
    std::vector<char*> environment;
    environment.reserve(variables.size() + 1);
    for (std::string& each : variables) {
        environment.push_back(each.data());
    }
    environment.push_back(nullptr);

    std::string const path = path_of_program(options);

    // Nothing may throw until these two have been destroyed.
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    set_signals(attributes, leads_group);
    pid_t id = 0;
    int failure = set_files(files, passed, options.working_directory);
    if (failure == 0) {
        failure =
            ::posix_spawnp(&id, path.c_str(), &files, &attributes, arguments, environment.data());
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);

    if (failure != 0) {
        throw boost::system::system_error(failure, boost::system::system_category(), shown);
    }
    return id;
}

}  // namespace isolates::detail
