#pragma once

namespace gpuexp {

// The type of one parameter or variable. entries.h stores it in the compiled module, and
// src/backend/entries.cpp reads it back.
struct TypeLayout {
  enum Form : int { value, pointer, supplied };
  enum Scalar : int {
    other,
    signed_integer,
    unsigned_integer,
    ieee,
    brain_float,
    boolean,
    e4m3,
    e5m2
  };
  Form form;
  Scalar scalar;  // the element type of the value, or of the memory that it points to
  long long scalar_bytes;
  long long size_bytes;
  long long align_bytes;
};

}  // namespace gpuexp
