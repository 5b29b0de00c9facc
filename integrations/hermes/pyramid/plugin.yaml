name: pyramid
version: 0.1.0
description: "Memory Pyramid: long-term memory that you can read, correct and audit."
