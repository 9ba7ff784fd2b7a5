#pragma once

#include <doctest/doctest.h>

/// Checks that `expression` throws `Type`, with a message that contains `text`.
#define CHECK_ERROR(expression, Type, text) \
    CHECK_THROWS_WITH_AS(static_cast<void>(expression), doctest::Contains(text), Type)
