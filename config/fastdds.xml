<?xml version="1.0" encoding="UTF-8"?>
<!-- For a process that publishes large raw images: FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml
     Fast DDS's own 512 KiB of shared memory is smaller than one frame, so a frame overwrites its own start.
     It adds shared memory alone. A UDP transport here would reach the network under any discovery range. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>8388608</maxMessageSize>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
