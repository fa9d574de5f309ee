// Sensors for the cards of driver.cpp. They draw 312.4 W, and warm from 60 °C by 5 at each reading.

#include <atomic>

extern "C" {
int nvmlDeviceGetTemperature(long card, int, unsigned* celsius) {
    static std::atomic<unsigned> readings[8];
    return *celsius = 60 + 5 * readings[card]++, 0;
}
int nvmlDeviceGetPowerUsage(long, unsigned* milliwatts) { return *milliwatts = 312'400, 0; }
}
