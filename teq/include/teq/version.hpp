#pragma once

// The version of these headers, for use in #if. Before 1.0, only releases with the same minor
// version are compatible. The build reads the project's version from here.
// NOLINTBEGIN(modernize-macro-to-enum)
#define TEQ_VERSION_MAJOR 0
#define TEQ_VERSION_MINOR 1
#define TEQ_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// One number that grows with each release: 10203 for 1.2.3.
#define TEQ_VERSION (TEQ_VERSION_MAJOR * 10000 + TEQ_VERSION_MINOR * 100 + TEQ_VERSION_PATCH)
