// TCP that is Asio's on a real runtime, and runs in virtual time in a simulation.
#pragma once

#include <isolates/actors/sockets/acceptor.hpp>
#include <isolates/actors/sockets/connect.hpp>
#include <isolates/actors/sockets/socket.hpp>
#include <isolates/actors/sockets/teardown.hpp>
