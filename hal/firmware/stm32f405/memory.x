/* The 64 KiB of core-coupled RAM at 0x10000000 are left free. */
MEMORY {
  FLASH : ORIGIN = 0x08000000, LENGTH = 1024K
  RAM : ORIGIN = 0x20000000, LENGTH = 128K
}
