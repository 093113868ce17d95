/* Compiles SPIR-V files with the first Vulkan device's driver, and prints a line "FILE<tab>NAME<tab>VALUE"
   for each figure that the driver reports. scripts/kernel-statistics builds and runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { BUFFERS = 4, MOST_FIGURES = 100, MOST_WORDS = 1 << 20 };

static void require(VkResult result, const char *what) {
    if (result != VK_SUCCESS) {
        fprintf(stderr, "error: cannot %s (VkResult %d)\n", what, result);
        exit(1);
    }
}

/* With the features that wgpu asks for, since bounds checks cost registers. */
static VkDevice open_device(void) {
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo wanted_instance = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    require(vkCreateInstance(&wanted_instance, NULL, &instance), "start Vulkan");
    uint32_t count = 1;
    VkPhysicalDevice card;
    require(vkEnumeratePhysicalDevices(instance, &count, &card), "list the devices");
    require(count == 1 ? VK_SUCCESS : VK_ERROR_INCOMPATIBLE_DRIVER, "find a device");

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR reporting = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
    VkPhysicalDeviceRobustness2FeaturesEXT bounds = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, .pNext = &reporting};
    VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &bounds};
    vkGetPhysicalDeviceFeatures2(card, &all);
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const char *names[] = {
        VK_EXT_ROBUSTNESS_2_EXTENSION_NAME, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME};
    VkDeviceCreateInfo wanted = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &all,
        .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 2, .ppEnabledExtensionNames = names};
    VkDevice device;
    require(vkCreateDevice(card, &wanted, NULL, &device), "open the device");
    return device;
}

/* State, orders, results and one bank of tables. */
static VkPipelineLayout make_layout(VkDevice device) {
    VkDescriptorSetLayoutBinding buffers[BUFFERS] = {0};
    for (uint32_t at = 0; at < BUFFERS; at++) {
        buffers[at].binding = at;
        buffers[at].descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        buffers[at].descriptorCount = 1;
        buffers[at].stageFlags = VK_SHADER_STAGE_COMPUTE_BIT;
    }
    VkDescriptorSetLayoutCreateInfo wanted_set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BUFFERS, .pBindings = buffers};
    VkDescriptorSetLayout set;
    require(vkCreateDescriptorSetLayout(device, &wanted_set, NULL, &set), "describe the buffers");
    VkPipelineLayoutCreateInfo wanted = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set};
    VkPipelineLayout layout;
    require(vkCreatePipelineLayout(device, &wanted, NULL, &layout), "make the layout");
    return layout;
}

static VkPipeline compile(VkDevice device, VkPipelineLayout layout, const char *path) {
    static uint32_t words[MOST_WORDS];
    FILE *file = fopen(path, "rb");
    require(file ? VK_SUCCESS : VK_ERROR_UNKNOWN, "open a SPIR-V file");
    VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = fread(words, 1, sizeof words, file), .pCode = words};
    fclose(file);
    VkComputePipelineCreateInfo wanted = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR, .layout = layout,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "advance"}};
    require(vkCreateShaderModule(device, &code, NULL, &wanted.stage.module), "read the SPIR-V");
    VkPipeline pipeline;
    require(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &wanted, NULL, &pipeline), "compile");
    return pipeline;
}

int main(int count, char **paths) {
    VkDevice device = open_device();
    VkPipelineLayout layout = make_layout(device);
    PFN_vkGetPipelineExecutableStatisticsKHR report =
        (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
    for (int file = 1; file < count; file++) {
        VkPipelineExecutableInfoKHR shader = {
            .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, .pipeline = compile(device, layout, paths[file])};
        VkPipelineExecutableStatisticKHR figures[MOST_FIGURES] = {0};
        uint32_t found = MOST_FIGURES;
        for (uint32_t at = 0; at < found; at++) figures[at].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
        require(report(device, &shader, &found, figures), "get the statistics");
        for (uint32_t at = 0; at < found; at++)
            printf("%s\t%s\t%llu\n", paths[file], figures[at].name, (unsigned long long)figures[at].value.u64);
    }
}
