// A Vulkan driver that passes everything to lavapipe, until `lose` makes it report the newest device as lost.
// LAVAPIPE, the path of that library, is defined by whoever compiles this.

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

#define DEVICE_LOST (-4)

typedef void *(*Find)(void *, const char *);

static Find find_in_device;
static int (*real_submit)(void *, uint32_t, void *, void *);
static int (*real_counter)(void *, void *, void *);
static int (*real_create_buffer)(void *, void *, void *, void *);
static void *newest_device, *newest_queue, *lost_device, *lost_queue;
static int fails_buffers;

void lose(int also_in_create_buffer) {
    lost_device = newest_device;
    lost_queue = newest_queue;
    fails_buffers = also_in_create_buffer;
}

static int submit(void *queue, uint32_t count, void *submissions, void *fence) {
    newest_queue = queue;
    return queue == lost_queue ? DEVICE_LOST : real_submit(queue, count, submissions, fence);
}

// Every poll of wgpu's asks this.
static int counter(void *device, void *semaphore, void *value) {
    return device == lost_device ? DEVICE_LOST : real_counter(device, semaphore, value);
}

static int create_buffer(void *device, void *info, void *allocator, void *buffer) {
    newest_device = device;
    return device == lost_device && fails_buffers ? DEVICE_LOST : real_create_buffer(device, info, allocator, buffer);
}

static void *device_function(void *device, const char *name) {
    void *real = find_in_device(device, name);
    if (!strcmp(name, "vkQueueSubmit")) { real_submit = real; return submit; }
    if (!strcmp(name, "vkGetSemaphoreCounterValue")) { real_counter = real; return counter; }
    if (!strcmp(name, "vkCreateBuffer")) { real_create_buffer = real; return create_buffer; }
    return real;
}

static void *in_lavapipe(const char *name) { return dlsym(dlopen(LAVAPIPE, RTLD_NOW), name); }

int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    int (*real)(uint32_t *) = in_lavapipe("vk_icdNegotiateLoaderICDInterfaceVersion");
    if (*version > 5) { *version = 5; }  // later ones let the loader find functions in other ways
    return real(version);
}

void *vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    void *real = ((Find)in_lavapipe("vk_icdGetInstanceProcAddr"))(instance, name);
    if (real && !strcmp(name, "vkGetDeviceProcAddr")) { find_in_device = real; return device_function; }
    return real;
}
