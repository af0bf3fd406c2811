gpuexp_library(support error.cpp files.cpp hash.cpp interrupt.cpp process.cpp text.cpp
               PRIVATE Boost::headers OpenSSL::Crypto)
